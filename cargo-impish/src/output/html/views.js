// @ts-check
// Each view returns what goes into <main>.

/** @returns {Child[]} */
function auditView() {
  const matches = matcher();
  const sections = (run.sections ?? []).flatMap(({ title, meaning, entries: all }, index) => {
    const wanted = all.filter(({ location, text }) => matches(`${location?.file} ${text} `.toLowerCase()));
    const [shown, pager] = paged(wanted, 25, "item", `section${index}`);
    const rows = shown.map(({ location, text, details }) => {
      const place = location && el("code", {}, location.file + (location.line ? `:${location.line}` : ""));
      const href = location?.line && Object.hasOwn(run.files, location.file) &&
        address({ view: "source", file: location.file, line: location.line, page: "" });
      return [href ? el("a", { href }, place) : place, el("div", {}, text, details.length > 0 && el("pre", {}, details.join("\n")))];
    });
    return rows.length ? [el("h2", {}, title), el("p", { class: "muted" }, meaning), table(["Where", "What"], rows, [0]), pager] : [];
  });
  return [...findings(), ...sections];
}

/** @returns {Child[]} */
function promisesView() {
  const matches = matcher();
  const all = Object.entries(run.primitives).filter(([name]) => isChosen(name))
    .flatMap(([name, primitive]) => ordered(primitive).map(([tag, it]) => ({ name, tag, it })))
    .filter(({ tag, it }) =>
      matches([tag, it.title, it.must, it.kind, ...it.tests.map((test) => test.name)].join(" ").toLowerCase()));
  const [shown, pager] = paged(all, 100, "obligation");
  const sections = [...new Set(shown.map(({ name }) => name))].flatMap((name) => [
    el("h2", {}, name),
    el("p", { class: "muted" }, "Covers ", el("code", {}, run.primitives[name].covers.join(", ") || "nothing")),
    table(["Tag", "Promise", "Tests", "Evidence", "By assertion", "Levels"],
      shown.filter((row) => row.name === name).map(({ tag, it }) => promiseRow(name, tag, it)), [0]),
  ]);
  return [...changes(), ...findings(), ...losses(), ...sections, pager];
}

/** @param {string} primitive @param {string} tag @param {Obligation} it @returns {Child[]} */
function promiseRow(primitive, tag, it) {
  const notes = [it.kind, it.evidence && `evidence: ${it.evidence}`, it.when && `when ${it.when}`, it.why && `because ${it.why}`].filter(Boolean);
  const tests = el("details", {}, el("summary", {}, counted(it.tests.length, "test")),
    el("pre", {}, it.tests.map(testKey).join("\n")));
  const kills = `${it.killed} killed${it.unique === null ? "" : `, ${it.unique} unique`}`;
  const asserted = it.killed > 0 && it.assertion_kills !== null && String(it.assertion_kills);
  const href = address({ view: "matrix", primitive, filter: tag, verdict: "", page: "", columns: "" });
  let evidence = el("a", { href, class: "fit" }, kills);
  if (!it.checked) evidence = el("span", { class: "muted" }, "not checked in this build");
  else if (it.exempt !== null) evidence = el("span", { class: "muted" }, `exempt: ${it.exempt}`);
  else if (!it.tests.length && it.clauses.some(({ proof }) => proof === "current")) evidence = el("span", {}, "proved, not mutated");
  else if (run.primitives[primitive].status !== "judged") evidence = el("strong", { class: "warning" }, "not judged");
  else if (it.hollow) evidence = el("strong", { class: "hollow" }, it.tests.length ? "hollow" : "no test");
  /** @type {Record<string, string | undefined>} */
  const proofs = {
    current: " (proved)",
    from_axioms: " (proved from axioms, which is no evidence on its own)",
    stale: " (its proof is stale)",
  };
  const promise = el("div", {}, el("strong", {}, it.title), el("p", {}, it.must),
    el("p", { class: "muted" }, notes.join(" · ")),
    ...it.clauses.map(({ text, on, tested, proof }) => el("p", {}, el("code", {}, text),
      el("span", { class: "muted" }, ` on ${on}${proofs[proof ?? ""] ?? (tested ? "" : " (no generated test runs it)")}`))));
  const levels = (it.rungs ?? []).map((level) => el("span", { class: "level" }, level));
  const weakened = it.weakened && el("p", {}, el("strong", { class: "weakened" }, "weakened"));
  return [el("code", {}, tag), promise, tests, el("div", {}, evidence, weakened), asserted,
    el("div", { class: "levels" }, ...levels)];
}

/** @returns {Child[]} */
function changes() {
  if (!run.amendments?.changes.length) return [];
  const [shown, pager] = paged(run.amendments.changes, 50, "change", "changes");
  const label = (/** @type {Change} */ it) => el("div", {}, spaced(it.change) + (it.field ? ` (${it.field})` : ""),
    it.tests_unchanged && el("p", { class: "warning" }, "but its tests didn't change"));
  const rows = shown.map((it) => [it.subject, label(it), it.old, it.new]);
  return [el("h2", {}, `Changed promises, since ${run.amendments.base}`),
    table(["Promise", "Change", "Before", "After"], rows, [0, 1]), pager];
}

/** @returns {Child[]} */
function findings() {
  const weight = (/** @type {Finding} */ it) => ["error", "problem", "warning", "note"].indexOf(it.level);
  const [shown, pager] = paged([...run.findings].sort((a, b) => weight(a) - weight(b)), 5, "finding", "findings");
  const rows = shown.map((it) => [
    el("strong", { class: it.level }, it.level),
    el("div", {}, it.message, el("p", { class: "muted" }, it.help), it.output && el("pre", {}, it.output)),
    it.file && el("code", {}, it.file + (it.line ? `:${it.line}` : "")),
  ]);
  return rows.length ? [el("h2", {}, "Findings"), table(["Level", "Finding", "Where"], rows, [0]), pager] : [];
}

/** @returns {Child[]} */
function losses() {
  const all = Object.entries(run.primitives).filter(([name]) => isChosen(name)).flatMap(([, it]) => ordered(it))
    .flatMap(([tag, it]) => (it.losses ?? []).map((loss) => ({ tag, ...loss })));
  const [shown, pager] = paged(all, 50, "lost kill", "losses");
  const rows = shown.map(({ tag, name, test, at, now, accepted }) => [
    el("code", {}, tag), el("code", {}, name), test.name + (at ? ` (${at.file}:${at.line})` : ""), spaced(now),
    accepted ?? el("strong", { class: "weakened" }, "no"),
  ]);
  const columns = ["Tag", "Mutant", "Was caught by", "Now", "Accepted"];
  return rows.length ? [el("h2", {}, `Lost kills, since ${run.since}`), table(columns, rows, [0, 3]), pager] : [];
}

/** The tests or the obligations that kill a mutant only by a crash. @param {Entry} entry @param {string} by */
function crashers(entry, by) {
  const keys = (/** @type {FailedTest} */ it) => (by === "test" ? [testKey(it)] : it.tags);
  const found = new Set(entry.failed_tests.filter((it) => it.cause === "crash").flatMap(keys));
  for (const it of entry.failed_tests) {
    for (const key of [...(it.cause === "crash" ? [] : keys(it)), ...(it.clause_tags ?? [])]) found.delete(key);
  }
  return found;
}

/** @returns {Child[]} */
function matrixView() {
  const by = run.audit || state().get("by") === "test" ? "test" : "obligation";
  const rows = filtered(state().get("verdict"));
  const killers = (/** @type {Entry} */ it) => (by === "test" ? it.failed_tests.map(testKey) : it.killed_by);
  /** @type {Map<string, { label: string, title: string, kills: number }>} */
  const columns = new Map();
  for (const name of new Set(rows.map((row) => row.primitive))) {
    for (const [tag, it] of ordered(run.primitives[name])) {
      if (by === "obligation") columns.set(tag, { label: tag, title: it.title, kills: 0 });
      else for (const test of it.tests) columns.set(testKey(test), { label: test.name, title: testKey(test), kills: 0 });
    }
  }
  for (const test of run.audit?.tests ?? []) columns.set(testKey(test), { label: test.name, title: testKey(test), kills: 0 });
  for (const row of rows) {
    for (const key of killers(row)) {
      const column = columns.get(key);
      if (column) column.kills += 1;
    }
  }
  const [shownRows, rowPager] = paged(rows, 100, "mutant");
  const [shown, columnPager] = paged([...columns], 30, by, "columns");
  const head = el("thead", {},
    el("tr", {}, el("th", { scope: "col" }, "Mutant"), el("th", { scope: "col" }, "Verdict"),
      ...shown.map(([, { label, title }]) => el("th", { scope: "col", class: "column", title: printable(title) }, el("span", {}, label)))),
    el("tr", {}, el("th", { colspan: "2" }, "Kills"),
      ...shown.map(([, { kills }]) => el("th", { class: "cell" }, String(kills)))));
  const body = shownRows.map((row) => {
    const [killed, reached] = [new Set(killers(row)), new Set(row.reached_by)];
    const crashed = crashers(row, by);
    const cell = (/** @type {string} */ key) => {
      if (crashed.has(key)) return el("td", { class: "cell crash", "aria-label": "killed by a crash" }, "▲");
      if (killed.has(key)) return el("td", { class: "cell killed", "aria-label": "killed" }, "●");
      return el("td", { class: "cell muted" }, reached.has(key) && "○");
    };
    return el("tr", {}, el("th", { scope: "row" }, sourceLink(row)),
      el("td", { class: `fit ${row.verdict}` }, spaced(row.verdict)), ...shown.map(([key]) => cell(key)));
  });
  const legend = by === "test" ? "● the test objects; ▲ the code crashes"
    : "● its tests object; ▲ the code only crashes; ○ they reach the mutant, and miss it";
  return [
    el("p", { class: "choices" }, ...choices("by", run.audit ? ["test"] : ["obligation", "test"], by, (it) => `By ${it}`),
      el("span", { class: "muted" }, legend)),
    el("div", { class: "pager" }, rowPager, columnPager),
    el("div", { class: "scroll", tabindex: "0" }, el("table", { class: "matrix" }, head, el("tbody", {}, ...body))),
  ];
}

/** @returns {Child[]} */
function survivorsView() {
  const [shown, pager] = paged(filtered("survived"), 100, "survivor");
  const [accepted, acceptedPager] = paged(filtered("accepted"), 100, "accepted survivor", "accepted");
  const more = accepted.length ? [el("h2", {}, "Accepted"), acceptedPager, ...accepted.map(diff)] : [];
  return [pager, ...shown.map(diff), ...more];
}

/** @returns {Child[]} */
function sourceView() {
  const file = state().get("file");
  if (file === null || !Object.hasOwn(run.files, file)) return filesView();
  /** @type {Map<number, Entry[]>} */
  const survivors = new Map();
  for (const entry of filtered("survived").filter((it) => it.file === file)) {
    survivors.set(entry.line, [...(survivors.get(entry.line) ?? []), entry]);
  }
  const [size, wanted] = [500, Number(state().get("line"))];
  const [lines, pager, before] = paged(linesOf(file), size, "line", "page", Math.floor((wanted - 1) / size));
  const source = el("div", { class: "source" });
  lines.forEach((text, index) => {
    const number = before + index + 1;
    const row = codeRow(String(number), text, survivors.has(number) ? "marked" : "");
    if (number === wanted) Object.assign(row, { id: "line", tabIndex: -1, ariaCurrent: "location" });
    source.append(row, ...(survivors.get(number) ?? []).map(diff));
  });
  return [el("h2", {}, file), pager, source];
}

/** @returns {Child[]} */
function filesView() {
  /** @type {Map<string, { mutants: number, survivors: number }>} */
  const files = new Map();
  for (const { file, verdict } of filtered(null)) {
    const { mutants, survivors } = files.get(file) ?? { mutants: 0, survivors: 0 };
    files.set(file, { mutants: mutants + 1, survivors: survivors + Number(verdict === "survived") });
  }
  const [shown, pager] = paged([...files], 200, "file");
  const rows = shown.map(([file, { mutants, survivors }]) =>
    [el("a", { class: "code", href: address({ file, page: "" }) }, file), String(mutants), String(survivors)]);
  return [pager, table(["File", "Mutants", "Survivors"], rows, [1, 2])];
}
