// @ts-check
// Decides what the filters in the address let through.

/** Every name that impish, cargo or a README gives a test, with the tests that have it. */
const testsByName = (() => {
  /** @type {Map<string, Set<number>>} */
  const found = new Map();
  run.tests.forEach(({ package: owner, target, name, printed, label }, index) => {
    const entry = `${target} ${name}`;
    const names = [name, printed, label, `${printed} (${owner})`, entry, entry.split("#")[0], `${owner}/${entry}`];
    for (const it of names) found.set(it, (found.get(it) ?? new Set()).add(index));
  });
  return found;
})();

/** The tests that `text` names exactly. It may be a whole line of `cargo test`. @param {string} text */
function testsNamed(text) {
  const name = text.trim().replace(/^[`"](.*)[`"]$/, "$1").replace(/^test (.*?)( - should panic)? \.\.\..*$/, "$1");
  return testsByName.get(name.replace(/: test$/, "").replace(/^\S+ - (.*) \(line \d+\)$/, "doc $1")) ?? null;
}

/** Words, and phrases in quotes. A tag or an operator has to occur whole. @param {string} text */
function wordsOf(text) {
  const words = text.toLowerCase().match(/"[^"]+"|[^\s"]+/g) ?? [];
  return words.map((word) => word.replaceAll('"', "").replace(/.*\/a\d+$/, "$& ").replace(/^[-+*\/%<>=!&|^]+$/, " $& "));
}

/** @param {string} text @param {string} word */
const holds = (text, word) => `${text.toLowerCase()} `.includes(word);

class Filter {
  constructor() {
    const settings = state();
    this.text = settings.get("filter")?.trim() ?? "";
    this.primitive = settings.get("primitive");
    this.verdict = settings.get("verdict");
    /** The tag whose kills are wanted, and the one whose unique kills are. */
    this.killer = settings.get("killer");
    this.only = settings.get("only");
    this.tests = testsNamed(this.text);
    this.words = wordsOf(this.text);
  }

  /** What it lets through, in words. Empty if that is everything. */
  description() {
    const tests = this.tests && [...this.tests].map((test) => run.tests[test].label).join(" and ");
    const parts = [
      this.killer && `the mutants that ${this.killer} kills`,
      this.only && `the unique kills of ${this.only}, which no other promise catches`,
      this.verdict && `the verdict “${spaced(this.verdict)}”`,
      this.primitive && `the ${isAudit ? "package" : "primitive"} ${this.primitive}`,
      tests ? `the test ${tests}` : this.text && `what matches “${this.text}”`,
    ];
    return parts.filter(Boolean).join("; ");
  }

  /** @param {(string | null | undefined)[]} texts */
  admitsText(...texts) {
    const all = texts.join(" ");
    return this.words.every((word) => holds(all, word));
  }

  /** @param {string} name */
  admitsPrimitive(name) {
    return !this.primitive || this.primitive === name;
  }

  /** @param {Obligation} promise */
  admitsPromise({ tag, primitive, title, must, notes, tests }) {
    if (!this.admitsPrimitive(primitive)) return false;
    if (this.tests) return tests.some((test) => this.tests?.has(test));
    return this.admitsText(tag, title, must, ...notes, tests.map((test) => run.tests[test].label).join(" "));
  }

  mutants() {
    const wanted = this.only ?? this.killer;
    const killer = run.promises.findIndex(({ tag }) => tag === wanted);
    const matches = this.matcher();
    return run.mutants.filter((mutant) => {
      const killers = wanted ? allOf(mutant.promises) : [];
      return (!wanted || killers.includes(killer)) && (!this.only || killers.length === 1) &&
        (!this.verdict || mutant.verdict === this.verdict) && this.admitsPrimitive(mutant.primitive) && matches(mutant);
    });
  }

  /** @param {Verdict} verdict */
  withVerdict(verdict) {
    return this.mutants().filter((mutant) => mutant.verdict === verdict);
  }

  /** A word may be in the name of a mutant or of a killer. @returns {(mutant: Mutant) => boolean} */
  matcher() {
    const among = (/** @type {Killers} */ killers, /** @type {boolean[]} */ wanted) =>
      killers.objecting.some((it) => wanted[it]) || killers.crashing.some((it) => wanted[it]);
    if (this.tests) {
      const wanted = run.tests.map((_, index) => Boolean(this.tests?.has(index)));
      // A test is often named after the function that it calls, whose survivors mustn't vanish.
      return (mutant) => among(mutant.tests, wanted) || mutant.name.split(/[\s:]+/).includes(this.text);
    }
    const words = this.words.map((word) => ({
      word, tests: run.tests.map(({ label }) => holds(label, word)), promises: run.promises.map(({ tag }) => holds(tag, word)),
    }));
    return (mutant) => words.every(({ word, tests, promises }) =>
      holds(`${mutant.name} ${mutant.id}`, word) || among(mutant.promises, promises) || among(mutant.tests, tests));
  }
}
