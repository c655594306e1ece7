// The script of the search box, which is on every page.
//
// The Python core, running in the browser, ranks the results. This script downloads the index files
// that the core asks for from this site, draws the results, and keeps the query in the page's
// address. Until the core has loaded, it suggests artifacts by name. No server runs the query.

/** @import { Hit } from "../../wasm/types/bridge.js" */
/** @typedef {[id: string, pagePath: string][]} NameList */

import { button, debounced, element, findElements, requireElement } from "./dom.js";
import { drawSnippet, showWork } from "./report.js";
import { call, start } from "./runtime.js";
import { fetchFile, ROOT } from "./site.js";

const PAGE_SIZE = 10;
const MAX_SUGGESTIONS = 6;

const searchBox = requireElement("#search-box", HTMLInputElement);
const suggestions = requireElement("#suggestions", HTMLElement);
/** The place for results. Only the home page and the catalog's lists have one. */
const results = document.getElementById("hits");
const menuFilters = findElements("#filters [name]", HTMLSelectElement);
const checkboxFilters = findElements("#filters [name]", HTMLInputElement);

/** @type {Map<string, Promise<NameList>>} */
const namesByLetter = new Map();
/**
 * The digest of the search index's top file, which names all its other files.
 * @type {string | undefined}
 */
let indexDigest;
let latestSearchId = 0;
let isEngineLoaded = false;

/** @returns {Promise<string>} */
async function fetchIndexDigest() {
  const root = await fetchFile("exchange.json", { cache: "no-cache" });
  return JSON.parse(await root.text()).search;
}

/**
 * Return the best matches for `query`.
 * @param {string} query
 * @param {number} limit
 * @param {string[]} include The groups of results to include that are left out by default.
 */
export async function search(query, limit = PAGE_SIZE, include = ["kind:manual"]) {
  indexDigest ??= await fetchIndexDigest();
  const triedDigest = indexDigest;
  try {
    return await searchIndex(triedDigest, query, limit, include);
  } catch (error) {
    // A new build may have replaced the index since the page was opened.
    indexDigest = await fetchIndexDigest();
    if (indexDigest === triedDigest) throw error;
    return searchIndex(indexDigest, query, limit, include);
  }
}

/**
 * Search one index. The core answers with the files that it lacks, until it has them all.
 * @param {string} digest
 * @param {string} query
 * @param {number} limit
 * @param {string[]} include
 */
async function searchIndex(digest, query, limit, include) {
  /** @type {Record<string, Blob>} */
  let files = {};
  for (;;) {
    const answer = await call("search", files, { top: digest, query, limit, include });
    if ("hits" in answer) return answer.hits;
    const downloads = Object.entries(answer.needs).map(
      async ([name, path]) => /** @type {const} */ ([name, await fetchFile(path)]),
    );
    files = Object.fromEntries(await Promise.all(downloads));
  }
}

/**
 * Return the card for one result, which is a release or a page of the manual.
 * @param {Hit} hit
 */
function drawHit({ kind, publisher, id, version, status, name, pieces, file }) {
  const isRelease = publisher !== null && version !== null;
  const segments = isRelease
    ? ["artifacts", kind, publisher, id, version, "index.html"]
    : id.split("/");
  const { href } = new URL(segments.map(encodeURIComponent).join("/"), ROOT);
  return element(
    "li",
    { class: "cx-card", "data-hit": id },
    element("span", { class: `cx-kind cx-kind-${kind}` }, kind),
    status && status !== "active" && element("span", { class: "cx-badge cx-warning" }, status),
    element("h2", {}, element("a", { href }, name)),
    isRelease && element("p", { class: "cx-coordinate" }, `${publisher}/${id}@${version}`),
    element("p", {}, drawSnippet(pieces)),
    file && element("p", { class: "cx-coordinate" }, file),
  );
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

/** Suggest artifacts by name, which needs no Python. A page that shows full results gets none. */
async function showSuggestions() {
  const showsResults = () => results !== null && isEngineLoaded;
  const typed = searchBox.value.trim().toLowerCase().replaceAll(/\s+/g, "-");
  const names = /^[a-z]/.test(typed) && !showsResults() ? await fetchNames(typed.charAt(0)) : [];
  const links = names
    .filter(([id]) => `-${id}`.includes(`-${typed}`))
    .slice(0, MAX_SUGGESTIONS)
    .map(([id, path]) => element("li", {}, element("a", { href: new URL(path, ROOT).href }, id)));
  // The engine may have loaded during the download.
  suggestions.replaceChildren(...(showsResults() ? [] : links));
}

/** Return the query and the chosen filters, as parameters for the page's address. */
function searchParameters() {
  const parameters = new URLSearchParams();
  if (searchBox.value.trim()) parameters.set("q", searchBox.value);
  for (const { name, value } of menuFilters) if (value) parameters.set(name, value);
  for (const { name, value, checked } of checkboxFilters) if (checked) parameters.set(name, value);
  return parameters;
}

/** Search for what is in the box and show the results, or go to the home page to show them there. */
async function showResults(limit = PAGE_SIZE) {
  const parameters = searchParameters();
  if (!results) return location.assign(new URL(`index.html?${parameters}`, ROOT));
  const searchId = ++latestSearchId;
  history.replaceState(null, "", parameters.size > 0 ? `?${parameters}` : location.pathname);
  document.body.classList.toggle("cx-searching", parameters.has("q"));
  if (!parameters.has("q")) return results.replaceChildren();

  // A list of the catalog, such as that of one tag, has a filter of its own in `data-facet`.
  const kind = parameters.get("kind");
  const query = [results.dataset.facet, kind && `kind:${kind}`, searchBox.value].filter(Boolean);
  const include = ["kind:manual", ...(parameters.has("withdrawn") ? ["status:withdrawn"] : [])];
  const searchAndDraw = async () => {
    const hits = await search(query.join(" "), limit, include);
    isEngineLoaded = true;
    suggestions.replaceChildren();
    const summary =
      hits.length > 0 ? `Best matches for “${searchBox.value.trim()}”` : "Nothing matches.";
    return element(
      "div",
      {},
      element("p", { role: "status" }, summary),
      element("ol", { class: "cx-cards cx-hits" }, hits.map(drawHit)),
      hits.length === limit && button("More results", () => showResults(limit * 3)),
    );
  };
  const container = element("div");
  const finished = showWork(container, searchAndDraw, "Loading the search engine");
  // The first search shows a progress bar. Later ones are quick, so the old results stay until the
  // new ones are ready, and nothing flickers.
  if (isEngineLoaded) await finished;
  if (searchId === latestSearchId) results.replaceChildren(container);
}

/** Start loading the Python runtime. If that fails, the next search reports it. */
const preloadEngine = () => start().catch(() => undefined);

/**
 * Let the arrow keys move between the box and its suggestions, and Enter search.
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
    showResults();
  }
}

searchBox.addEventListener("focus", preloadEngine, { once: true });
searchBox.addEventListener("input", showSuggestions);
searchBox.closest("div")?.addEventListener("keydown", handleSearchKey);
addEventListener("keydown", (event) => {
  const [target] = event.composedPath(); // Unlike `event.target`, this sees into the Studio's editor.
  const isTyping =
    target instanceof Element && target.matches("input, textarea, select, [contenteditable]");
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    searchBox.focus();
  }
});

if (results) {
  // Restore the search that the page's address describes.
  const parameters = new URLSearchParams(location.search);
  searchBox.value ||= parameters.get("q") ?? "";
  for (const menu of menuFilters) menu.value = parameters.get(menu.name) ?? "";
  for (const checkbox of checkboxFilters) checkbox.checked = parameters.has(checkbox.name);
  for (const filter of [...menuFilters, ...checkboxFilters]) {
    filter.addEventListener("change", () => showResults());
  }
  searchBox.addEventListener("input", debounced(showResults, 120));
  // Only some browsers say whether the visitor has asked to save data.
  const { connection } = /** @type {{ connection?: { saveData?: boolean } }} */ (navigator);
  if (searchBox.value) showResults();
  else if (!connection?.saveData) setTimeout(preloadEngine, 1000);
}
