// @ts-check
// The frame around the views: the header, the controls and the keyboard.

/** @type {Map<string, () => Child[]>} */
const VIEWS = new Map([
  run.audit ? ["audit", auditView] : ["promises", promisesView], ["matrix", matrixView], ["survivors", survivorsView], ["source", sourceView],
]);
const VERDICTS = ["killed", "survived", "accepted", "equivalent", "timed_out", "unviable", "not_built"];
const CONTROLS = ["filter", "primitive", "verdict"];

function draw() {
  const view = [...VIEWS.keys()].find((name) => name === state().get("view")) ?? [...VIEWS.keys()][0];
  const focused = document.activeElement;
  const label = (/** @type {string} */ name) => name[0].toUpperCase() + name.slice(1);
  byId("views").replaceChildren(...choices("view", [...VIEWS.keys()], view, label));
  for (const id of CONTROLS) byId(id).value = state().get(id) ?? "";
  byId("verdict").hidden = view !== "matrix";
  byId("view").replaceChildren(el("div", {}, ...(VIEWS.get(view)?.() ?? [])));
  if (focused && CONTROLS.includes(focused.id)) return;
  // The link that was followed has been drawn anew, and the keyboard mustn't lose its place.
  const line = document.getElementById("line");
  if (line) {
    line.focus({ preventScroll: true });
    line.scrollIntoView({ block: "center" });
  } else if (focused && !focused.isConnected) {
    (document.getElementById(focused.id) ?? byId("view")).focus();
  }
}

function drawHeader() {
  if (run.audit) Object.assign(byId("primitive"), { innerHTML: '<option value="">All packages</option>', ariaLabel: "Package" });
  Object.assign(byId("conclusion"), { textContent: run.conclusion, className: run.result });
  const counts = VERDICTS.map((verdict) => {
    const count = entries.filter((entry) => entry.verdict === verdict).length;
    return count > 0 && `${count} ${spaced(verdict)}`;
  });
  const scope = run.since === null ? "" : ` in lines changed since ${printable(run.since)}`;
  byId("counts").textContent = [counted(entries.length, "mutant") + scope, ...counts].filter(Boolean).join(" · ");
  for (const name of Object.keys(run.primitives)) byId("primitive").append(el("option", { value: name }, name));
  for (const verdict of VERDICTS) byId("verdict").append(el("option", { value: verdict }, spaced(verdict)));
}

for (const id of CONTROLS) {
  byId(id).addEventListener("input", () => {
    history.replaceState(null, "", address({ [id]: byId(id).value, page: "", columns: "" }));
    draw();
  });
}
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("filter")) return;
  event.preventDefault();
  byId("filter").focus();
});
addEventListener("hashchange", draw);
drawHeader();
draw();
