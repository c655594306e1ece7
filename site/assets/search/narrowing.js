// Works out the results of the search that a page's address describes, and how many each choice in a
// filter's menu would leave. It reads the index through `IndexFiles`, and doesn't touch the page.

import { splitFilters } from "./query.js";
import { rank } from "./ranking.js";

/** @import { IndexFiles } from "./index-files.js" */

/** The filters that have a menu. Each is also the name of a parameter in the address. */
export const MENUS = ["kind", "publisher", "license", "has"];
const PAGE_SIZE = 10;

/**
 * Return the results of a search.
 * @param {IndexFiles} index
 * @param {URLSearchParams} search The text `q`, the value of each menu, and `withdrawn`.
 * @param {string} listFacet The facet that a list of the catalog shows, such as `tag:git`, or "".
 */
export async function findResults(index, search, listFacet) {
  const text = search.get("q") ?? "";
  const chosen = MENUS.flatMap((name) => (search.get(name) ? `${name}:${search.get(name)}` : []));
  const include = search.has("withdrawn") ? ["status:withdrawn"] : [];
  if (text.trim() || chosen.includes("kind:manual")) include.push("kind:manual");
  /** @param {string} facet */
  const lookUp = async (facet) => ({
    facet,
    postings: await index.postings(`#${facet.toLowerCase()}`),
  });
  const [ranking, ofList, ofMenus] = await Promise.all([
    rank(index, text, include),
    listFacet ? lookUp(listFacet) : undefined,
    Promise.all(chosen.map(lookUp)),
  ]);
  const inList = ranking.numbers.filter((number) => ofList?.postings.has(number) ?? true);
  /** @param {string} [ignoredMenu] */
  const narrow = (ignoredMenu) => {
    const applied = ofMenus.filter(({ facet }) => !facet.startsWith(`${ignoredMenu}:`));
    return inList.filter((number) => applied.every(({ postings }) => postings.has(number)));
  };
  return {
    numbers: narrow(),
    terms: ranking.terms,
    /**
     * Return how many results each value of a menu would give, with the other menus as they are.
     * @param {string} menu
     */
    async countsFor(menu) {
      const numbers = new Set(narrow(menu));
      return (await index.facets(menu)).map(({ value, postings }) => ({
        value,
        count: [...postings.keys()].filter((number) => numbers.has(number)).length,
      }));
    },
  };
}

/**
 * Return the documents on the page of results that `search` asks for, or on the nearest there is.
 * @param {IndexFiles} index
 * @param {URLSearchParams} search
 * @param {number[]} numbers All the results.
 */
export async function readPage(index, search, numbers) {
  const pages = Math.ceil(numbers.length / PAGE_SIZE);
  const page = Math.min(pages, Math.max(1, Math.floor(Number(search.get("page"))) || 1));
  const shown = numbers.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const documents = await Promise.all(shown.map((number) => index.document(number)));
  return { page, pages, documents };
}

/**
 * Return the wider searches that have results, to suggest in place of one that has none.
 * @param {IndexFiles} index
 * @param {URLSearchParams} search
 * @param {string} listFacet
 */
export async function widerSearches(index, search, listFacet) {
  const text = search.get("q") ?? "";
  const { rest, filters } = splitFilters(text, index.filterNames);
  /** @type {(label: string, name: string, value: string) => { label: string, wider: URLSearchParams }} */
  const changed = (label, name, value) => {
    const wider = new URLSearchParams(search);
    wider.delete("page");
    if (value) wider.set(name, value);
    else wider.delete(name);
    return { label, wider };
  };
  const chosen = MENUS.filter((name) => search.has(name));
  const candidates = [
    ...chosen.map((name) => changed(`Remove the filter ${name}:${search.get(name)}`, name, "")),
    filters.length > 0 && changed(`Leave out ${filters.flat().join(" ")}`, "q", rest.trim()),
    /["“„«]/.test(text) &&
      changed("Search without the quotes", "q", text.replaceAll(/["“”„«»]/g, "")),
    !search.has("withdrawn") && changed("Include withdrawn artifacts", "withdrawn", "1"),
    chosen.length > 1 && { label: "Remove all filters", wider: new URLSearchParams({ q: text }) },
  ].filter((candidate) => candidate !== false);
  const counted = await Promise.all(
    candidates.map(async ({ label, wider }) => {
      const { numbers } = await findResults(index, wider, listFacet);
      return { label, wider, count: numbers.length };
    }),
  );
  return counted.filter(({ count }) => count > 0);
}
