// @ts-check
// The run, as `data.rs` gives it. Tests and promises are named by their indices.

/**
 * @typedef {{ line: number, column: number }} Position
 * @typedef {{ package: string, target: string, name: string, printed: string, label: string }} Test
 * @typedef {{ text: string, on: string, tested: boolean, proof?: "stale" | "from_axioms" | "current" }} Clause
 * @typedef {{ mutant: string, history: string, accepted: ?string }} Loss
 * @typedef {{ tag: string, primitive: string, title: string, must: string, notes: string[], tests: number[],
 *   clauses: Clause[], unjudged: ?string, killed: number, by_assertion: ?number, unique: ?number,
 *   hollow: boolean, weakened: boolean, losses: Loss[], levels: string[] }} Obligation
 * @typedef {{ kind: "assertion", code: string, inside: ?{ file: string } } | { kind: "equivalent" }
 *   | { kind: "unknown", reason: string }} Explanation
 * @typedef {"killed" | "survived" | "accepted" | "equivalent" | "timed_out" | "unviable" | "not_built"} Verdict
 * @typedef {{ objecting: number[], crashing: number[] }} Killers
 * @typedef {{ name: string, id: string, primitive: string, file: string, span: { start: Position, end: Position },
 *   replacement: string, verdict: Verdict, reason: ?string, explanation: ?Explanation,
 *   tests: Killers, promises: Killers, reached_by: number[] }} Mutant
 * @typedef {{ file?: string, line?: ?number }} Place
 * @typedef {Place & { id: string, level: string, message: string, help: ?string, output: ?string, details?: string[] }} Finding
 * @typedef {{ subject: string, label: string, old: ?string, new: ?string, tests: ?string[], caution: ?string }} Change
 * @typedef {{ title: string, meaning: string, entries: { location: ?Place, text: string, details: string[] }[] }} Section
 * @typedef {{ result: string, conclusion: string, since: ?string, findings: Finding[], changes: Change[],
 *   not_judged: { file: string, first: number, last: number }[], sections: ?Section[],
 *   primitives: { name: string, covers: string[] }[], tests: Test[], promises: Obligation[], mutants: Mutant[],
 *   files: Record<string, string> }} Run
 */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Run} */
const run = JSON.parse(byId("run").textContent ?? "");

const isAudit = run.sections !== null;

/** @type {Record<Verdict, { mark: string, meaning: string }>} */
const VERDICTS = {
  killed: { mark: "●", meaning: "" },
  survived: { mark: "○", meaning: "" },
  accepted: { mark: "◇", meaning: "It has survived, and that is accepted" },
  equivalent: { mark: "=", meaning: "It is proved to do what the code does, so no test can kill it" },
  timed_out: { mark: "◷", meaning: "A test never ends with it, which credits no promise" },
  unviable: { mark: "–", meaning: "It doesn't compile" },
  not_built: { mark: "–", meaning: "Its code is not part of this build" },
};

/** @param {Killers} killers */
const allOf = (killers) => killers.objecting.concat(killers.crashing);

/** @type {Map<string, string[]>} */
const linesByFile = new Map();

/** @param {string} file */
function linesOf(file) {
  const lines = linesByFile.get(file) ?? String(run.files[file] ?? "").replace(/\n$/, "").split("\n");
  linesByFile.set(file, lines);
  return lines;
}
