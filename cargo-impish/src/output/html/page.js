// @ts-check
// The frame around the views: the header, the controls, the keyboard and its focus.

/** @type {Map<string, (filter: Filter) => Child[]>} */
const VIEWS = new Map([
  ["overview", overviewView], ["promises", promisesView], ["matrix", matrixView], ["survivors", survivorsView], ["source", sourceView],
]);
if (isAudit) VIEWS.delete("promises");
const CONTROLS = ["filter", "primitive", "verdict"];

function draw() {
  const [settings, filter] = [state(), new Filter()];
  const view = [...VIEWS.keys()].find((name) => name === settings.get("view")) ?? "overview";
  document.documentElement.dataset.theme = settings.get("theme") ?? "";
  byId("views").replaceChildren(...[...VIEWS.keys()].map((name) =>
    choice(`view-${name}`, name[0].toUpperCase() + name.slice(1), elsewhere({ view: name }), name === view)));
  for (const id of CONTROLS) byId(id).value = settings.get(id) ?? "";
  byId("verdict").hidden = view !== "matrix";
  const [shown, whole] = [filter.description(), refined(Object.fromEntries(FILTERS.map((key) => [key, ""])))];
  byId("filtered").replaceChildren(shown && el("p", {}, el("strong", {}, "Filtered"), ` to ${shown}. `, el("a", { href: whole }, "Show all")));
  byId("view").replaceChildren(el("div", {}, ...(VIEWS.get(view)?.(filter) ?? [])));
}

function drawHeader() {
  Object.assign(byId("conclusion"), { textContent: run.conclusion, className: run.result });
  const counts = Object.keys(VERDICTS).map((verdict) => {
    const count = run.mutants.filter((mutant) => mutant.verdict === verdict).length;
    return count > 0 && el("span", { class: verdict }, `${count} ${spaced(verdict)}`);
  });
  const scope = run.since === null ? "" : ` in lines changed since ${run.since}`;
  byId("counts").append(el("span", {}, ...joined([counted(run.mutants.length, "mutant") + scope, ...counts], " · ")));
  const option = (/** @type {string} */ value, /** @type {string} */ label) => el("option", { value }, label);
  byId("primitive").append(option("", isAudit ? "All packages" : "All primitives"), ...run.primitives.map(({ name }) => option(name, name)));
  Object.assign(byId("primitive"), { hidden: run.primitives.length < 2, ariaLabel: isAudit ? "Package" : "Primitive" });
  byId("verdict").append(option("", "All verdicts"), ...Object.keys(VERDICTS).map((it) => option(it, spaced(it))));
}

/** The same address always gives the same links, so a link is known by its place among them. */
const links = () => [...document.querySelectorAll("a")];

/** Every link is drawn anew, and the keyboard mustn't lose its place. @param {string} formerId */
function placeFocus(formerId) {
  const followed = links()[history.state?.followed];
  const target = followed ?? document.getElementById("target");
  if (target) {
    target.closest("details")?.setAttribute("open", "");
    target.focus({ preventScroll: true });
    target.scrollIntoView({ block: "center", inline: "nearest" });
  } else if (formerId && document.getElementById(formerId)) {
    byId(formerId).focus();
  } else {
    byId("view").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

/** @param {string} to */
function replace(to) {
  history.replaceState(null, "", to);
  draw();
}

for (const id of CONTROLS) byId(id).addEventListener("input", () => replace(refined({ [id]: byId(id).value })));

byId("theme").addEventListener("click", () => {
  const isDark = (state().get("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  replace(adjusted({ theme: isDark ? "light" : "dark" }));
});

addEventListener("click", ({ target }) => {
  const link = target instanceof Element && target.closest("a");
  if (link) history.replaceState({ followed: links().indexOf(link) }, "");
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || CONTROLS.some((id) => byId(id) === event.target)) return;
  if (event.key === "/") {
    event.preventDefault();
    byId("filter").focus();
  }
  // Coming back should lead to the survivor that the reader was at, so this is no click.
  const link = links().find((it) => it.getAttribute("aria-keyshortcuts") === event.key);
  if (link) location.hash = link.hash;
});

addEventListener("hashchange", () => {
  // The theme is the reader's, and going back doesn't undo it.
  const theme = document.documentElement.dataset.theme;
  if (theme) history.replaceState(history.state, "", adjusted({ theme }));
  const formerId = document.activeElement?.id ?? "";
  draw();
  placeFocus(formerId);
});

history.scrollRestoration = "manual";
drawHeader();
draw();
if (document.getElementById("target")) placeFocus("");
