// @ts-check
// The files, and one file with its survivors at their lines.

const LINES_PER_PAGE = 500;

/** @typedef {{ file: string, mutants: number, survivors: Mutant[] }} SourceFile */

/** @param {Filter} filter @returns {Child[]} */
function sourceView(filter) {
  const files = filesOf(filter.mutants());
  const file = state().get("file");
  if (file === null || !Object.hasOwn(run.files, file)) return [steps(files, null, 0, []), ...fileList(files)];
  const chosen = run.mutants.filter((it) => it.file === file && it.name === state().get("mutant"));
  const line = chosen[0]?.span.start.line ?? Number(state().get("line"));
  const survivors = files.find((it) => it.file === file)?.survivors ?? [];
  const [lines, pager, before] = paged(linesOf(file), LINES_PER_PAGE, "line", "page", Math.floor((line - 1) / LINES_PER_PAGE));

  /** @type {Map<number, Mutant[]>} */
  const byLine = new Map();
  for (const it of new Set([...survivors, ...chosen])) byLine.set(it.span.start.line, [...(byLine.get(it.span.start.line) ?? []), it]);
  const source = el("div", { class: "source" });
  const asTarget = (/** @type {HTMLElement} */ element, /** @type {boolean} */ is) =>
    (is ? Object.assign(element, { id: "target", tabIndex: -1, ariaCurrent: "location" }) : element);
  lines.forEach((text, index) => {
    const [number, mutants] = [before + index + 1, byLine.get(before + index + 1) ?? []];
    source.append(asTarget(codeRow(String(number), text, mutants.length ? "marked" : ""), number === line && !chosen.length));
    mutants.forEach((it) => source.append(asTarget(mutantCard(it), it === chosen[0])));
  });
  return [el("h2", {}, file), steps(files, file, line, chosen), pager, source];
}

/** Those with the most survivors first. @param {Mutant[]} mutants */
function filesOf(mutants) {
  /** @type {Map<string, SourceFile>} */
  const files = new Map();
  for (const mutant of mutants) {
    const found = files.get(mutant.file) ?? { file: mutant.file, mutants: 0, survivors: [] };
    files.set(mutant.file, found);
    found.mutants += 1;
    if (mutant.verdict === "survived") found.survivors.push(mutant);
  }
  files.forEach(({ survivors }) => survivors.sort((a, b) => a.span.start.line - b.span.start.line));
  return [...files.values()].sort((a, b) => b.survivors.length - a.survivors.length);
}

/**
 * Links to the survivors on either side of the reader's place. They go on into other files.
 * @param {SourceFile[]} files @param {?string} file @param {number} line @param {Mutant[]} chosen
 */
function steps(files, file, line, chosen) {
  // Two primitives may cover one mutant.
  const all = [...new Map(files.flatMap((it) => it.survivors).map((it) => [it.name, it])).values()];
  const current = all.findIndex((it) => it.name === chosen[0]?.name);
  const rank = new Map(files.map((it, at) => [it.file, at]));
  const isBehind = (/** @type {Mutant} */ it) =>
    (it.file === file ? it.span.start.line < line : (rank.get(it.file) ?? 0) < (rank.get(file ?? "") ?? 0));
  const behind = current < 0 ? all.filter(isBehind).length : current;
  const link = (/** @type {string} */ label, /** @type {string} */ key, /** @type {Mutant | undefined} */ to) =>
    to && el("a", { href: refined({ file: to.file, mutant: to.name }), "aria-keyshortcuts": key }, `${label} survivor `, el("kbd", {}, key));
  return el("p", { class: "choices steps" }, file !== null && el("a", { href: refined({ file: "" }) }, "All files"),
    link("Previous", "p", all[behind - 1]), link("Next", "n", all[current < 0 ? behind : (current + 1) % all.length]));
}

/** @param {SourceFile[]} files @returns {Child[]} */
function fileList(files) {
  const [shown, pager] = paged(files, 200, "file");
  const rows = shown.map(({ file, mutants, survivors }) => el("tr", {},
    el("th", { scope: "row" }, el("a", { class: "code", href: refined({ file }) }, file)),
    el("td", {}, String(survivors.length)), el("td", {}, String(mutants))));
  const head = el("tr", {}, ...["File", "Survivors", "Mutants"].map((name) => el("th", { scope: "col" }, name)));
  return [pager, el("table", { class: "files" }, el("thead", {}, head), el("tbody", {}, ...rows))];
}
