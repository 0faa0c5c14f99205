// @ts-check
// Which promise, or which test, kills which mutant.

/** @typedef {{ mark: string, kind: string, meaning: string }} Cell */

/** @type {Record<"objects" | "crashes" | "misses" | "hangs", Cell>} */
const CELLS = {
  objects: { mark: "●", kind: "killed", meaning: "killed by an assertion" },
  crashes: { mark: "▲", kind: "warning", meaning: "killed by a crash" },
  misses: { mark: "○", kind: "muted", meaning: "reached, and missed" },
  hangs: { mark: "◷", kind: "timed_out", meaning: "reached, and timed out" },
};

/** @param {Filter} filter @returns {Child[]} */
function matrixView(filter) {
  const by = isAudit || filter.tests || state().get("by") === "test" ? "test" : "promise";
  const mutants = filter.mutants();
  const killersOf = (/** @type {Mutant} */ it) => (by === "test" ? it.tests : it.promises);
  const [rows, rowPager] = paged(mutants, 100, "mutant");

  const kills = new Uint32Array(by === "test" ? run.tests.length : run.promises.length);
  for (const mutant of mutants) allOf(killersOf(mutant)).forEach((killer) => (kills[killer] += 1));
  // The killers of the rows in view come first, or else empty columns would hide them.
  const inView = new Set(rows.flatMap((row) => allOf(killersOf(row))));
  const ordered = candidates(filter, by, mutants).sort((a, b) => Number(inView.has(b)) - Number(inView.has(a)));
  const [columns, columnPager] = paged(ordered, 30, by, "columns");

  const heading = (/** @type {number} */ it) => (by === "test" ? testLink(run.tests[it]) : promiseLink(run.promises[it].tag));
  const head = el("thead", {},
    el("tr", {}, el("th", { scope: "col" }, "Mutant"), ...columns.map((it) => el("th", { scope: "col", class: "column" }, heading(it)))),
    el("tr", {}, el("th", { scope: "row" }, "Kills"), ...columns.map((it) => el("td", { class: "cell" }, String(kills[it])))));
  const body = rows.map((row) => matrixRow(row, killersOf(row), by === "test" ? [] : row.reached_by, columns));
  const cells = by === "test" ? [CELLS.objects, CELLS.crashes] : Object.values(CELLS);
  const ways = isAudit || filter.tests ? [] : ["promise", "test"];
  return [
    el("p", { class: "choices" }, ...ways.map((way) => choice(`by-${way}`, `By ${way}`, refined({ by: way }), way === by)),
      ...cells.map(({ mark, meaning }) => el("span", { class: "legend muted" }, `${mark} ${meaning}`))),
    el("div", { class: "choices" }, rowPager, columnPager),
    el("div", { class: "matrix", tabindex: "0", role: "region", "aria-label": "Matrix" }, el("table", {}, head, el("tbody", {}, ...body))),
  ];
}

/** The tests or the promises that could kill these mutants. @param {Filter} filter @param {string} by @param {Mutant[]} mutants */
function candidates(filter, by, mutants) {
  if (filter.tests) return [...filter.tests];
  if (isAudit) return [...run.tests.keys()];
  const primitives = new Set(mutants.map((mutant) => mutant.primitive));
  const promises = [...run.promises.keys()].filter((it) => primitives.has(run.promises[it].primitive));
  return by === "test" ? [...new Set(promises.flatMap((it) => run.promises[it].tests))] : promises;
}

/** @param {Mutant} mutant @param {Killers} killers @param {number[]} reaching @param {number[]} columns */
function matrixRow(mutant, killers, reaching, columns) {
  /** @type {Map<number, Cell>} */
  const cells = new Map();
  reaching.forEach((it) => cells.set(it, mutant.verdict === "timed_out" ? CELLS.hangs : CELLS.misses));
  killers.crashing.forEach((it) => cells.set(it, CELLS.crashes));
  killers.objecting.forEach((it) => cells.set(it, CELLS.objects));
  const draw = (/** @type {Cell | undefined} */ cell) =>
    el("td", cell ? { class: `cell ${cell.kind}`, "aria-label": cell.meaning } : { class: "cell" }, cell?.mark);
  return el("tr", {}, el("th", { scope: "row" }, mutantLink(mutant), " ", verdictLabel(mutant.verdict)),
    ...columns.map((it) => draw(cells.get(it))));
}
