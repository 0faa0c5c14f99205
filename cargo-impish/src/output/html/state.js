// @ts-check
// All that decides what is shown is in the address, so that links, Back and a reload work.

/** @typedef {Record<string, string | number>} Settings An empty value removes its key. */

/** The keys that hide part of the run. */
const FILTERS = ["filter", "primitive", "verdict", "killer", "only"];

const state = () => new URLSearchParams(location.hash.slice(1));

/** @param {URLSearchParams} next @param {Settings} settings */
function address(next, settings) {
  for (const [key, value] of Object.entries(settings)) {
    if (value === "") next.delete(key);
    else next.set(key, String(value));
  }
  return `#${next}`;
}

/** @param {string[]} keys */
const keeping = (keys) => new URLSearchParams([...state()].filter(([key]) => keys.includes(key)));

/** Another place, which inherits no filter. @param {Settings} settings */
const elsewhere = (settings) => address(keeping(["theme"]), settings);

/** This view with another selection, from its first page. @param {Settings} settings */
const refined = (settings) => address(keeping(["theme", "view", "by", "file", ...FILTERS]), settings);

/** This view as it is, but for `settings`. @param {Settings} settings */
const adjusted = (settings) => address(state(), settings);
