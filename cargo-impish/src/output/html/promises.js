// @ts-check
// Each promise with its evidence.

const PROOFS = {
  current: " (proved)",
  from_axioms: " (proved from axioms, which is no evidence on its own)",
  stale: " (its proof is stale)",
};

/** @param {Filter} filter @returns {Child[]} */
function promisesView(filter) {
  const [shown, pager] = paged(run.promises.filter((it) => filter.admitsPromise(it)), 50, "promise");
  const primitives = run.primitives.filter(({ name }) => shown.some((it) => it.primitive === name));
  const sections = primitives.map(({ name, covers }) => el("section", {}, el("h2", {}, name),
    el("p", { class: "muted" }, "Covers ", el("code", {}, covers.join(", ") || "nothing")),
    ...shown.filter((it) => it.primitive === name).map(promiseCard)));
  const partial = el("p", { class: "terms" }, "Outside the changed lines, one kill is counted for each promise, and none is listed.");
  return [...(run.since === null ? [terms("sharp", "hollow", "unique")] : [terms("sharp", "hollow", "weakened"), partial]), pager, ...sections];
}

/** @param {Obligation} promise */
function promiseCard(promise) {
  const { tag, title, must, notes, tests, clauses, levels } = promise;
  return el("div", { class: "promise card" },
    el("div", { class: "head" }, el("h3", {}, el("code", {}, tag), " ", ...prose(title)),
      ...levels.map((level) => el("span", { class: "level" }, level))),
    el("p", { class: "must" }, ...prose(must)),
    el("p", { class: "evidence" }, ...joined(evidence(promise), " · ")),
    ...clauses.map(({ text, on, tested, proof }) => el("p", { class: "clause" }, el("code", {}, text),
      el("span", { class: "muted" }, ` on ${on}${proof ? PROOFS[proof] : tested ? "" : " (no generated test runs it)"}`))),
    tests.length > 0 && nameList(counted(tests.length, "test"), tests.map((test) => testLink(run.tests[test]))),
    el("p", { class: "muted" }, ...prose(notes.join(" · "))));
}

/** In a full run, each count leads to the mutants that it counts. @param {Obligation} promise @returns {Child[]} */
function evidence({ tag, unjudged, killed, by_assertion, unique, hollow, weakened }) {
  const mark = (/** @type {string} */ word) => el("strong", { class: word }, word);
  if (unjudged !== null) return [el("span", { class: "warning" }, unjudged), weakened && mark("weakened")];
  const count = (/** @type {number} */ number, /** @type {string} */ word, /** @type {string} */ key) =>
    (number && run.since === null ? el("a", { href: elsewhere({ view: "matrix", [key]: tag }) }, `${number} ${word}`) : `${number} ${word}`);
  return [hollow && mark("hollow"), weakened && mark("weakened"), count(killed, "killed", "killer"),
    killed > 0 && by_assertion !== null && `${by_assertion} by an assertion`,
    killed > 0 && unique !== null && count(unique, "unique", "only")];
}
