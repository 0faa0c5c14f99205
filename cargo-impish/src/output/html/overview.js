// @ts-check
// What needs attention, the gravest first, and the list of survivors.

/** @param {Filter} filter @returns {Child[]} */
function overviewView(filter) {
  const parts = run.sections
    ? [findings(filter), ...run.sections.map((it, at) => auditSection(filter, it, at))]
    : [findings(filter), changes(filter), losses(filter), survivors(filter, 10), notJudged(filter)];
  const nothing = filter.description() ? "Nothing here passes the filter." : "Nothing needs attention.";
  return parts.some(Boolean) ? parts : [el("p", { class: "empty" }, nothing)];
}

/** @param {Filter} filter @returns {Child[]} */
function survivorsView(filter) {
  const nothing = filter.description() ? "No survivor passes the filter." : "No mutant has survived.";
  const accepted = { title: "Accepted", noun: "accepted survivor", size: 100 };
  return [survivors(filter, 100) || el("p", { class: "empty" }, nothing), section(accepted, filter.withVerdict("accepted"), mutantCard)];
}

/** @param {Filter} filter @param {number} size */
function survivors(filter, size) {
  const tests = isAudit ? "test" : "tagged test";
  const intro = el("p", { class: "terms" }, `Every ${tests} passes with each of these bugs in the code.`);
  return section({ title: "Survivors", noun: "survivor", size, intro }, filter.withVerdict("survived"), mutantCard);
}

/** @param {Filter} filter */
function findings(filter) {
  const all = run.findings.filter((it) => filter.admitsText(it.message, it.file));
  const used = /** @type {const} */ (["hollow", "weakened"]).filter((id) => all.some((it) => it.id === id));
  return section({ title: "Findings", noun: "finding", size: 10, intro: terms(...used) }, all, (it) =>
    el("div", { class: "finding card" },
      el("p", { class: "head" }, el("strong", { class: it.level }, it.level), el("span", {}, ...prose(it.message)), placeLink(it)),
      it.help && el("p", {}, "Help: ", ...prose(it.help)),
      // Lost kills have a section of their own.
      it.id !== "weakened" && it.details && el("pre", {}, it.details.join("\n")), it.output && el("pre", {}, it.output)));
}

/** @param {Filter} filter */
function changes(filter) {
  const all = run.changes.filter((it) =>
    filter.admitsPrimitive(it.subject.split("/")[0]) && filter.admitsText(it.subject, it.label, it.old, it.new, it.tests?.join(" ")));
  const side = (/** @type {string} */ label, /** @type {?string} */ text) => text && el("p", {}, label, ...prose(text));
  return section({ title: `Changed promises, since ${run.since}`, noun: "change", size: 25 }, all, (it) =>
    el("div", { class: "change card" },
      el("p", { class: "head" }, promiseLink(it.subject), el("strong", {}, it.label)),
      ...(it.tests ? [nameList(counted(it.tests.length, "test"), it.tests.map((name) => el("code", {}, name)))]
        : [side(it.new ? "Was: " : "", it.old), side(it.old ? "Now: " : "", it.new)]),
      it.caution && el("p", { class: "warning" }, it.caution)));
}

/** @param {Filter} filter */
function losses(filter) {
  const all = run.promises.filter((it) => filter.admitsPrimitive(it.primitive))
    .flatMap(({ tag, losses }) => losses.map((loss) => ({ tag, ...loss })))
    .filter((it) => filter.admitsText(it.tag, it.mutant, it.history));
  return section({ title: `Lost kills, since ${run.since}`, noun: "lost kill", size: 25 }, all, (it) =>
    el("div", { class: "loss card" },
      el("p", { class: "head" }, promiseLink(it.tag), el("code", {}, it.mutant)),
      el("p", {}, `It ${it.history}.`),
      it.accepted === null ? el("p", { class: "weakened" }, "Nobody has accepted that.") : el("p", {}, `Accepted: ${it.accepted}`)));
}

/** @param {Filter} filter */
function notJudged(filter) {
  const intro = el("p", { class: "terms" }, "No mutant that compiles stands in these lines, so the run says nothing about them.");
  const all = run.not_judged.filter((it) => filter.admitsText(it.file));
  return section({ title: "Changed, but not judged", noun: "place", size: 25, intro }, all, ({ file, first, last }) =>
    el("p", {}, placeLink({ file, line: first }), last > first && ` to line ${last}`));
}

/** @param {Filter} filter @param {Section} found @param {number} index */
function auditSection(filter, { title, meaning, entries }, index) {
  const all = entries.filter(({ location, text }) => filter.admitsText(location?.file, text));
  const about = { title, noun: "item", size: 10, intro: el("p", { class: "terms" }, meaning), key: `section${index}` };
  return section(about, all, ({ location, text, details }) =>
    el("div", { class: "card" }, el("p", { class: "head" }, placeLink(location), el("span", {}, text)),
      details.length > 0 && el("pre", {}, details.join("\n"))));
}
