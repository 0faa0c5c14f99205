// @ts-check
// The run's data, and the pieces that the views share. Users' text only ever becomes text nodes.
"use strict";

/**
 * @typedef {{ package: string, target: string, name: string }} Test
 * @typedef {{ file: string, line: number }} Place
 * @typedef {Test & { cause: ?string, at: ?Place, tags: string[], clause_tags?: string[] }} FailedTest
 * @typedef {{ name: string, test: Test, at: ?Place, now: string, accepted: ?string }} Loss
 * @typedef {{ text: string, on: string, file: string, line: number, tested: boolean,
 *   proof?: "stale" | "from_axioms" | "current" }} Clause
 * @typedef {{ line: number, column: number }} Position
 * @typedef {{ name: string, file: string, line: number, span: { start: Position, end: Position },
 *   replacement: string, verdict: string, killed_by: string[], failed_tests: FailedTest[],
 *   id?: string, accepted: ?string,
 *   reached_by: ?string[], reaching_tests?: number, explanation?: Explanation }} Mutant
 * @typedef {{ kind: "assertion", code: string, inside: ?{ file: string } } | { kind: "equivalent" }
 *   | { kind: "unknown", reason: string }} Explanation
 * @typedef {{ title: string, must: string, why: ?string, when: ?string, kind: string,
 *   checked: boolean, tests: Test[], clauses: Clause[], exempt: ?string, killed: number, unique: ?number,
 *   hollow: boolean, weakened: boolean, assertion_kills: ?number, evidence: ?string, losses?: Loss[],
 *   rungs?: string[] }} Obligation
 * @typedef {{ status: string, covers: string[], mutants: Mutant[],
 *   obligations: Record<string, Obligation> }} Primitive
 * @typedef {{ level: string, message: string, help: ?string, output: ?string, file?: string,
 *   line?: ?number }} Finding
 * @typedef {{ subject: string, change: string, field: ?string, old: ?string, new: ?string,
 *   tests_unchanged?: boolean }} Change
 * @typedef {{ title: string, meaning: string,
 *   entries: { location: ?{ file: string, line: ?number }, text: string, details: string[] }[] }} Section
 * @typedef {{ result: string, conclusion: string, since: ?string, findings: Finding[],
 *   amendments: ?{ base: string, changes: Change[] }, primitives: Record<string, Primitive>,
 *   files: Record<string, string>, audit?: { tests: Test[] }, sections?: Section[] }} Run
 * @typedef {Mutant & { primitive: string, words: string }} Entry
 * @typedef {Node | string | null | undefined | false} Child
 */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Run} */
const run = JSON.parse(byId("run").textContent ?? "");

/** @type {Entry[]} */
const entries = Object.entries(run.primitives).flatMap(([primitive, { mutants }]) =>
  mutants.map((mutant) => {
    const words = [mutant.name, mutant.id, ...mutant.killed_by, ...mutant.failed_tests.map((test) => test.name)];
    let verdict = mutant.accepted === null ? mutant.verdict : "accepted";
    if (mutant.explanation?.kind === "equivalent") verdict = "equivalent";
    return { ...mutant, verdict, primitive, words: `${words.join(" ")} `.toLowerCase() };
  }));

/** What is shown is all in the address, so that links and the back button work. */
const state = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string | number>} changes */
function address(changes) {
  const next = state();
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") next.delete(key);
    else next.set(key, String(value));
  }
  return `#${next}`;
}

/** @param {string} tag @param {Record<string, string>} attributes @param {Child[]} children */
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

/** Control characters are spelt out, so that none can hide text or turn it around. @param {string} text */
function printable(text) {
  const hidden = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
  return text.replace(hidden, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);
}

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} name */
const spaced = (name) => name.replaceAll("_", " ");

/** @param {Test} test */
const testKey = (test) => `${test.package}/${test.target} ${test.name}`;

/** By number, where the keys have A10 before A2. @param {Primitive} primitive */
const ordered = (primitive) => Object.entries(primitive.obligations).sort(([a], [b]) => a.length - b.length);

/** @param {string} name */
const isChosen = (name) => [null, name].includes(state().get("primitive"));

/** Every word of the filter has to occur, and a tag or an operator has to occur whole. */
function matcher() {
  const typed = (state().get("filter") ?? "").toLowerCase().split(/\s+/);
  const words = typed.map((word) => word.replace(/.*\/a\d+$/, "$& ").replace(/^[-+*\/%<>=!&|^]+$/, " $& "));
  return (/** @type {string} */ text) => words.every((word) => text.includes(word));
}

/** @param {?string} verdict */
function filtered(verdict) {
  const [matches, primitive] = [matcher(), state().get("primitive")];
  return entries.filter((entry) => (!verdict || entry.verdict === verdict) &&
    (!primitive || entry.primitive === primitive) && matches(entry.words));
}

/**
 * Only one page is ever drawn, which is what keeps a large run quick.
 * @template T
 * @param {T[]} items @param {number} size @param {string} noun
 * @param {string} key where the address keeps the page
 * @param {number} first the page to start on
 * @returns {[T[], HTMLElement, number]} the page's items, its links, and how many come before it
 */
function paged(items, size, noun, key = "page", first = 0) {
  const last = Math.max(Math.ceil(items.length / size) - 1, 0);
  const page = Math.max(Math.min(Math.trunc(Number(state().get(key) ?? first)) || 0, last), 0);
  const shown = items.slice(page * size, (page + 1) * size);
  const range = last ? `${page * size + 1}–${page * size + shown.length} of ` : "";
  const links = el("p", { class: "pager" },
    el("span", { class: "muted", role: "status" }, range + counted(items.length, noun)),
    page > 0 && el("a", { id: `${key}-previous`, href: address({ [key]: page - 1 }) }, "Previous"),
    page < last && el("a", { id: `${key}-next`, href: address({ [key]: page + 1 }) }, "Next"));
  return [shown, links, page * size];
}

/** @param {string} key @param {string[]} options @param {string} current @param {(option: string) => string} label */
function choices(key, options, current, label) {
  const reset = { page: "", columns: "", file: "", line: "" };
  return options.map((option) => el("a", {
    id: `${key}-${option}`, href: address({ ...reset, [key]: option }), "aria-current": String(option === current),
  }, label(option)));
}

/** @param {string[]} names @param {Child[][]} rows @param {number[]} narrow the columns that never wrap */
function table(names, rows, narrow = []) {
  const cell = (/** @type {Child} */ child, /** @type {number} */ at) =>
    el("td", narrow.includes(at) ? { class: "fit" } : {}, child);
  return el("div", { class: "scroll" }, el("table", {},
    el("thead", {}, el("tr", {}, ...names.map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", {}, ...rows.map((cells) => el("tr", {}, ...cells.map(cell))))));
}

/** @type {Map<string, string[]>} */
const linesByFile = new Map();

/** @param {string} file */
function linesOf(file) {
  const lines = linesByFile.get(file) ?? String(run.files[file] ?? "").replace(/\n$/, "").split("\n");
  linesByFile.set(file, lines);
  return lines;
}

/** @param {string} gutter @param {string} text @param {string} kind */
const codeRow = (gutter, text, kind = "") =>
  el("div", { class: `row code ${kind}` }, el("span", {}, gutter), el("span", {}, text));

/** @param {Mutant} mutant */
const sourceLink = ({ name, file, line }) =>
  el("a", { class: "code", href: address({ view: "source", file, line, page: "" }) }, name);

/** A survivor as a diff. A long body shows its first lines. @param {Entry} entry */
function diff(entry) {
  const { start, end } = entry.span;
  const old = linesOf(entry.file).slice(start.line - 1, end.line);
  const before = [...(old[0] ?? "")].slice(0, start.column - 1).join("");
  const after = [...(old.at(-1) ?? "")].slice(end.column - 1).join("");
  const removed = old.length > 9 ? [...old.slice(0, 8), `… and ${old.length - 8} more lines`] : old;
  const why = (entry.reaching_tests ?? entry.reached_by?.length) === 0 ? "reaches" : "notices";
  return el("div", { class: "survivor" },
    el("p", {}, sourceLink(entry), el("span", { class: "muted" }, ` — no test${run.audit ? "" : ` of ${entry.primitive}`} ${why} it`),
      entry.id && el("code", { class: "muted" }, ` ${entry.id}`)),
    ...removed.map((line) => codeRow("−", line, "removed")),
    codeRow("+", before + entry.replacement + after, "added"), ...explained(entry.explanation),
    entry.accepted !== null && el("p", {}, `Accepted: ${entry.accepted}`));
}

/** @param {Explanation | undefined} found @returns {Child[]} */
function explained(found) {
  if (found?.kind === "unknown") return [el("p", { class: "muted" }, `No assertion and no proof: ${found.reason}.`)];
  if (found?.kind !== "assertion") return [];
  const place = found.inside ? `, in a test inside ${found.inside.file}` : "";
  return [el("p", {}, `This kills it${place}. It records what the code does today:`), el("pre", {}, found.code)];
}
