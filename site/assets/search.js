// The script of the search box, which is on every page.
//
// The home page and the catalog's lists show results as the visitor types, with search/page.js. On
// any other page this script suggests artifacts by name, and Enter goes to the results on the home
// page. It downloads only from this site, and no server runs the query.

/** @typedef {[id: string, pagePath: string][]} NameList */

import { element, requireElement } from "./dom.js";
import { fetchFile, ROOT } from "./site.js";

const MAX_SUGGESTIONS = 6;

const searchBox = requireElement("#search-box", HTMLInputElement);
const suggestions = requireElement("#suggestions", HTMLElement);

/** @type {Map<string, Promise<NameList>>} */
const namesByLetter = new Map();

/**
 * Return the core's best matches for `query`, as `cartex search --json` prints them. This loads the
 * Python runtime.
 * @param {string} query
 * @param {number} limit
 * @param {string[]} include The groups of results to include that are left out by default.
 */
export async function search(query, limit = 10, include = ["kind:manual"]) {
  const cartex = await import("./cartex.js");
  return cartex.search(query, { limit, include });
}

/**
 * Return the artifacts whose id has a word that starts with `letter`, or none if the download fails.
 * @param {string} letter
 */
function fetchNames(letter) {
  const names =
    namesByLetter.get(letter) ??
    fetchFile(`data/names/${letter}.json`)
      .then(async (file) => /** @type {NameList} */ (JSON.parse(await file.text()).names))
      .catch(() => []);
  namesByLetter.set(letter, names);
  return names;
}

/** Suggest the artifacts that have a word in their name which starts with what is in the box. */
async function showSuggestions() {
  const typed = searchBox.value.trim().toLowerCase().replaceAll(/\s+/g, "-");
  const names = /^[a-z]/.test(typed) ? await fetchNames(typed.charAt(0)) : [];
  const links = names
    .filter(([id]) => `-${id}`.includes(`-${typed}`))
    .slice(0, MAX_SUGGESTIONS)
    .map(([id, path]) => element("li", {}, element("a", { href: new URL(path, ROOT).href }, id)));
  suggestions.replaceChildren(...links);
}

/**
 * Let the arrow keys move between the box and its suggestions, and Enter go to the results.
 * @param {KeyboardEvent} event
 */
function handleSearchKey(event) {
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    const focusable = [searchBox, ...suggestions.querySelectorAll("a")];
    const focused = focusable.findIndex((node) => node.isSameNode(document.activeElement));
    const next = focused + (event.key === "ArrowDown" ? 1 : -1);
    focusable.at(next % focusable.length)?.focus();
  } else if (event.key === "Enter" && event.target === searchBox) {
    location.assign(new URL(`index.html?${new URLSearchParams({ q: searchBox.value })}`, ROOT));
  }
}

addEventListener("keydown", (event) => {
  const [target] = event.composedPath(); // Unlike `event.target`, this sees into the Studio's editor.
  const isTyping =
    target instanceof Element && target.matches("input, textarea, select, [contenteditable]");
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    searchBox.focus();
  }
});

if (document.getElementById("hits")) {
  import("./search/page.js");
} else {
  searchBox.addEventListener("input", showSuggestions);
  searchBox.closest("div")?.addEventListener("keydown", handleSearchKey);
}
