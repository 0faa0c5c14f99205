// @ts-check
// The pieces that the views share. Users' text only ever becomes text nodes.

/** @typedef {Node | string | null | undefined | false} Child */

const TERMS = {
  hollow: "A promise is hollow if its tests catch no mutant by an assertion, so nothing shows that they check it.",
  sharp: "A promise is sharp if its tests catch a mutant.",
  unique: "A kill is unique if no other promise’s tests make it.",
  weakened: "A promise is weakened if its tests no longer catch a mutant that they caught before the change.",
};
const SHOWN_NAMES = 12;
const SHOWN_LINES = 8;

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

/** What stands in backticks is set as code. @param {string} text @returns {Child[]} */
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", {}, part) : part));

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} name */
const spaced = (name) => name.replaceAll("_", " ");

/** @param {Child[]} items @param {string} separator @returns {Child[]} */
const joined = (items, separator) => items.filter(Boolean).flatMap((item, at) => (at ? [separator, item] : [item]));

/** @param {(keyof TERMS)[]} names */
const terms = (...names) => names.length > 0 && el("p", { class: "terms" }, ...joined(names.map((name) =>
  el("span", {}, ...joined(TERMS[name].split(name), name).map((part) => (part === name ? el("dfn", {}, name) : part)))), " "));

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
  const link = (/** @type {string} */ label, /** @type {number} */ to) =>
    el("a", { id: `${key}-${label}`, href: adjusted({ [key]: to }), "aria-label": `${label} ${noun}s` }, label);
  const links = el("p", { class: "pager" }, el("span", { class: "muted" }, range + counted(items.length, noun)),
    page > 0 && link("Previous", page - 1), page < last && link("Next", page + 1));
  return [shown, links, page * size];
}

/**
 * A heading with one page of items. Without items there is nothing.
 * @template T
 * @param {{ title: string, noun: string, size: number, intro?: Child, key?: string }} about
 * @param {T[]} items @param {(item: T) => HTMLElement} draw
 */
function section({ title, noun, size, intro, key = noun }, items, draw) {
  const [shown, pager] = paged(items, size, noun, key);
  return items.length > 0 && el("section", {}, el("h2", {}, title), intro, pager, ...shown.map(draw));
}

/** @param {string} id @param {string} label @param {string} href @param {boolean} isCurrent */
const choice = (id, label, href, isCurrent) => el("a", { id, href, "aria-current": String(isCurrent) }, label);

/** A link, if the page holds that file. @param {?Place} place */
function placeLink(place) {
  if (!place?.file) return null;
  const { file, line } = place;
  const text = el("code", {}, line ? `${file}:${line}` : file);
  return line && Object.hasOwn(run.files, file) ? el("a", { href: elsewhere({ view: "source", file, line }) }, text) : text;
}

/** @param {string} tag */
const promiseLink = (tag) => el("a", { class: "code", href: elsewhere({ view: "promises", filter: tag }) }, tag);

/** @param {Test} test */
const testLink = ({ label }) => el("a", { class: "code", href: elsewhere({ view: "matrix", by: "test", filter: label }) }, label);

/** @param {Mutant} mutant */
const mutantLink = ({ name, file }) => el("a", { class: "code", href: elsewhere({ view: "source", file, mutant: name }) }, name);

/** @param {Verdict} verdict */
const verdictLabel = (verdict) => el("span", { class: `verdict ${verdict}` }, `${VERDICTS[verdict].mark} ${spaced(verdict)}`);

/** @param {string} gutter @param {string} text @param {string} kind */
const codeRow = (gutter, text, kind = "") =>
  el("div", { class: `row code ${kind}` }, el("span", {}, gutter), el("span", {}, text));

/**
 * The one way in which a mutant is shown: its verdict, its diff, and who kills it or why nobody does.
 * @param {Mutant} mutant
 */
function mutantCard(mutant) {
  const reason = [VERDICTS[mutant.verdict].meaning, mutant.reason].filter(Boolean).join(": ");
  return el("div", { class: "mutant card" },
    el("p", { class: "head" }, mutantLink(mutant), verdictLabel(mutant.verdict), mutant.id && el("code", { class: "muted" }, mutant.id)),
    ...diff(mutant),
    reason && el("p", { class: "reason" }, `${reason[0].toUpperCase()}${reason.slice(1).replace(/\.$/, "")}.`),
    killerList("promise", mutant.promises, (it) => promiseLink(run.promises[it].tag)),
    killerList("test", mutant.tests, (it) => testLink(run.tests[it])),
    ...explained(mutant.explanation));
}

/** A long body shows its first lines. @param {Mutant} mutant */
function diff({ file, span: { start, end }, replacement }) {
  const old = linesOf(file).slice(start.line - 1, end.line);
  const before = [...(old[0] ?? "")].slice(0, start.column - 1).join("");
  const after = [...(old.at(-1) ?? "")].slice(end.column - 1).join("");
  const rest = old.length - SHOWN_LINES;
  const removed = rest > 1 ? [...old.slice(0, SHOWN_LINES), `… and ${rest} more lines`] : old;
  return [...removed.map((line) => codeRow("−", line, "removed")), codeRow("+", before + replacement + after, "added")];
}

/** @param {string} noun @param {Killers} killers @param {(index: number) => HTMLElement} link */
function killerList(noun, killers, link) {
  const items = allOf(killers).map((it, at) => el("span", {}, link(it), at >= killers.objecting.length && " (by a crash)"));
  return items.length > 0 && nameList(`Killed by ${counted(items.length, noun)}`, items);
}

/** A long list is folded. @param {string} label @param {Child[]} items */
function nameList(label, items) {
  if (items.length <= SHOWN_NAMES) return el("p", { class: "names" }, `${label}: `, ...joined(items, ", "));
  return el("details", { class: "names" }, el("summary", {}, label), ...joined(items, ", "));
}

/** @param {?Explanation} found @returns {Child[]} */
function explained(found) {
  if (found?.kind === "unknown") return [el("p", { class: "muted" }, `No assertion and no proof: ${found.reason}.`)];
  if (found?.kind !== "assertion") return [];
  const place = found.inside ? `, in a test inside ${found.inside.file}` : "";
  return [el("p", {}, `This kills it${place}. It records what the code does today:`), el("pre", {}, found.code)];
}
