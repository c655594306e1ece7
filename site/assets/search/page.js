// Shows search results on the home page and on the catalog's lists, with filters and pages.
//
// The page's address holds the whole search, so Back, a reload and a shared link all return to the
// same place. Each control only changes the address, and the page is then drawn from that.

import { button, debounced, element, findElements, requireElement } from "../dom.js";
import { ROOT } from "../site.js";
import { drawCard } from "./cards.js";
import { withIndex } from "./index-files.js";
import { findResults, MENUS, readPage, widerSearches } from "./narrowing.js";
import { needsCore } from "./query.js";

/** @import { IndexFiles } from "./index-files.js" */

const TYPING_PAUSE_MS = 120;

const searchBox = requireElement("#search-box", HTMLInputElement);
const menus = findElements("#filters select", HTMLSelectElement);
const withdrawn = requireElement("#filters [name=withdrawn]", HTMLInputElement);
const summary = requireElement("#search-summary", HTMLElement);
const results = requireElement("#hits", HTMLElement);
const listFacet = results.dataset.facet ?? "";

let latestDrawing = 0;

const searchInAddress = () => new URLSearchParams(location.search);

/** @param {URLSearchParams} search */
const isSearching = (search) =>
  ["q", "withdrawn", ...MENUS].some((name) => search.get(name)?.trim());

/** @param {URLSearchParams} search */
const addressOf = (search) => (search.size > 0 ? `?${search}` : location.pathname);

/** @param {number} count */
const counted = (count) => `${count.toLocaleString("en")} ${count === 1 ? "result" : "results"}`;

/** Return the search that the box and the filters describe. It starts at the first page. */
function searchInControls() {
  const search = new URLSearchParams();
  if (searchBox.value.trim()) search.set("q", searchBox.value);
  for (const { name, value } of menus) if (value) search.set(name, value);
  if (withdrawn.checked) search.set("withdrawn", "1");
  return search;
}

/** Set the box and the filters from the address, and draw the results. */
function showAddress() {
  const search = searchInAddress();
  searchBox.value = search.get("q") ?? "";
  withdrawn.checked = search.has("withdrawn");
  for (const menu of menus) {
    const value = search.get(menu.name)?.toLowerCase() ?? "";
    if (![...menu.options].some((option) => option.value === value)) menu.add(new Option(value));
    menu.value = value;
  }
  return draw();
}

/** Search for what is in the box. The letters of one query share an entry in the history. */
function showTyped() {
  const [before, search] = [searchInAddress(), searchInControls()];
  if (search.get("q") === before.get("q")) return;
  if (before.has("q") && !before.has("page")) history.replaceState(null, "", addressOf(search));
  else history.pushState(null, "", addressOf(search));
  draw();
}

/** @param {URLSearchParams} search */
function goTo(search) {
  history.pushState(null, "", addressOf(search));
  return showAddress();
}

/** Draw the search in the address. The old results stay until the new ones are ready. */
async function draw() {
  const drawing = ++latestDrawing;
  const isLatest = () => drawing === latestDrawing;
  const search = searchInAddress();
  document.body.classList.toggle("cx-searching", isSearching(search));
  if (!isSearching(search)) for (const part of [summary, results]) part.replaceChildren();
  else if (needsCore(search.get("q") ?? "")) summary.textContent = "Loading the search engine…";
  else summary.textContent ||= "Searching…";
  try {
    await withIndex(async (index) => {
      const found = await findResults(index, search, listFacet);
      if (isSearching(search)) {
        const { heading, content } = await drawResults(index, search, found);
        if (!isLatest()) return;
        summary.textContent = heading;
        results.replaceChildren(content);
      }
      // The counts need files of their own, which the first hits shouldn't wait for.
      const filled = menus.map(async (menu) => {
        const counts = await found.countsFor(menu.name);
        if (isLatest()) fillMenu(menu, counts);
      });
      await Promise.all(filled);
    });
  } catch (error) {
    if (!isLatest() || !isSearching(search)) return;
    summary.textContent = `The search failed. ${error instanceof Error ? error.message : error}`;
    results.replaceChildren(button("Try again", draw));
  }
}

/**
 * Return the line that sums up the results, and one page of them.
 * @param {IndexFiles} index
 * @param {URLSearchParams} search
 * @param {Awaited<ReturnType<typeof findResults>>} found
 */
async function drawResults(index, search, { numbers, terms }) {
  const text = search.get("q")?.trim();
  if (numbers.length === 0) {
    const heading = text ? `Nothing matches “${text}”.` : "Nothing matches.";
    return { heading, content: await drawAdvice(index, search) };
  }
  const { page, pages, documents } = await readPage(index, search, numbers);
  const cards = documents.map((found) => drawCard(found, terms, index.stopWords));
  const [subject, place] = [text && ` for “${text}”`, pages > 1 && `, page ${page} of ${pages}`];
  return {
    heading: [counted(numbers.length), subject, place].filter(Boolean).join(""),
    content: element(
      "div",
      {},
      element("ol", { class: "cx-cards cx-hits" }, cards),
      pages > 1 && drawPager(search, page, pages),
    ),
  };
}

/**
 * @param {URLSearchParams} search
 * @param {number} page
 * @param {number} pages
 */
function drawPager(search, page, pages) {
  /** @type {(number: number, label: string, attributes: Record<string, string | false>) => Node} */
  const link = (number, label, attributes) => {
    const other = new URLSearchParams(search);
    if (number > 1) other.set("page", String(number));
    else other.delete("page");
    return element("a", { href: addressOf(other), "data-search": true, ...attributes }, label);
  };
  const near = [1, page - 2, page - 1, page, page + 1, page + 2, pages];
  const numbers = [...new Set(near)].filter((number) => number >= 1 && number <= pages);
  return element(
    "nav",
    { class: "cx-chips", "aria-label": "Pages of results" },
    page > 1 && link(page - 1, "Previous", { rel: "prev" }),
    numbers.map((number) =>
      link(number, `${number}`, { "aria-current": number === page && "page" }),
    ),
    page < pages && link(page + 1, "Next", { rel: "next" }),
  );
}

/**
 * Return what to try after a search that found nothing.
 * @param {IndexFiles} index
 * @param {URLSearchParams} search
 */
async function drawAdvice(index, search) {
  const links = (await widerSearches(index, search, listFacet)).map(({ label, wider, count }) => [
    element("a", { href: addressOf(wider), "data-search": true }, label),
    ` (${counted(count)})`,
  ]);
  /** @type {(path: string, label: string) => Node} */
  const link = (path, label) => element("a", { href: new URL(path, ROOT).href }, label);
  const advice = [
    ...links,
    listFacet && link(`index.html?${search}`, "Search the whole Exchange, not only this list"),
    search.has("q") && "Check the spelling, or try other words for the task",
    link("docs/guides/search/index.html#query-syntax", "See what a query can say"),
    link("catalog/index.html", "Browse the catalog"),
  ];
  const items = advice.filter(Boolean).map((each) => element("li", {}, each));
  return element(
    "div",
    { id: "search-advice" },
    element("p", {}, "You can try:"),
    element("ul", {}, items),
  );
}

/**
 * List in a menu the values that would give results, and the chosen one even if it gives none.
 * @param {HTMLSelectElement} menu
 * @param {{ value: string, count: number }[]} counts
 */
function fillMenu(menu, counts) {
  const chosen = menu.value;
  const listed = counts.filter(({ count }) => count > 0);
  if (chosen && !listed.some(({ value }) => value === chosen))
    listed.push({ value: chosen, count: 0 });
  const options = listed
    .sort((a, b) => a.value.localeCompare(b.value))
    .map(({ value, count }) => new Option(`${value} (${count.toLocaleString("en")})`, value));
  menu.replaceChildren(new Option("any", ""), ...options);
  menu.value = chosen;
}

/**
 * Follow a link to another search without loading the page again, unless it is for a new tab.
 * @param {MouseEvent} event
 */
async function followSearchLink(event) {
  const link = event.target instanceof Element && event.target.closest("a[data-search]");
  const isModified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!(link instanceof HTMLAnchorElement) || isModified) return;
  event.preventDefault();
  await goTo(new URLSearchParams(link.search));
  // The link that had the focus is gone, so the keyboard carries on from the top of the results.
  summary.focus({ preventScroll: true });
  scrollTo(0, 0);
}

searchBox.addEventListener("input", debounced(showTyped, TYPING_PAUSE_MS));
for (const filter of [...menus, withdrawn]) {
  filter.addEventListener("change", () => goTo(searchInControls()));
}
results.addEventListener("click", followSearchLink);
addEventListener("popstate", showAddress);

// The visitor may have typed before this script arrived.
if (searchBox.value && !isSearching(searchInAddress())) showTyped();
else showAddress();
