// The site's one search box. Ranking is the core's work; this fetches the files that it asks for.

import { button, debounced, element } from "./dom.js";
import { drawSnippet, showWork } from "./report.js";
import { call, start } from "./runtime.js";
import { fetchFile, ROOT } from "./site.js";

const PAGE = 10;
const box = document.querySelector("#search-box");
const suggestions = document.querySelector("#suggestions");
const results = document.querySelector("#hits"); // Only the home page and the lists have one.
const filters = [...document.querySelectorAll("#filters [name]")];
const nameLists = new Map();
let top;
let latest = 0;
let isWarm = false;

async function currentTop() {
  return JSON.parse(await (await fetchFile("exchange.json", { cache: "no-cache" })).text()).search;
}

export async function search(query, limit = PAGE, include = ["kind:manual"]) {
  top ??= await currentTop();
  const tried = top;
  try {
    return await searchFrom(tried, query, limit, include);
  } catch (error) {
    top = await currentTop(); // A new build may have replaced the index since the page opened.
    if (top === tried) throw error;
    return searchFrom(top, query, limit, include);
  }
}

async function searchFrom(top, query, limit, include) {
  let files = {};
  for (;;) {
    const { hits, needs } = await call("search", files, { top, query, limit, include });
    if (hits) return hits;
    const fetched = Object.entries(needs).map(async ([name, path]) => [
      name,
      await fetchFile(path),
    ]);
    files = Object.fromEntries(await Promise.all(fetched));
  }
}

function drawHit(hit) {
  const isManual = hit.kind === "manual";
  const parts = ["artifacts", hit.kind, hit.publisher, hit.id, hit.version, "index.html"];
  const path = (isManual ? hit.id.split("/") : parts).map(encodeURIComponent).join("/");
  return element(
    "li",
    { class: "cx-card", "data-hit": hit.id },
    element("span", { class: `cx-kind cx-kind-${hit.kind}` }, hit.kind),
    hit.status &&
      hit.status !== "active" &&
      element("span", { class: "cx-badge cx-warning" }, hit.status),
    element("h2", {}, element("a", { href: new URL(path, ROOT) }, hit.name)),
    !isManual &&
      element("p", { class: "cx-coordinate" }, `${hit.publisher}/${hit.id}@${hit.version}`),
    element("p", {}, drawSnippet(hit.pieces)),
    hit.file && element("p", { class: "cx-coordinate" }, hit.file),
  );
}

/** Names alone, which need no runtime. Where hits are shown, they give way to those. */
async function suggest() {
  const typed = box.value.trim().toLowerCase().replaceAll(/\s+/g, "-");
  let names = [];
  if (/^[a-z]/.test(typed) && !(results && isWarm)) {
    const path = `data/names/${typed[0]}.json`;
    if (!nameLists.has(path))
      nameLists.set(
        path,
        fetchFile(path)
          .then((file) => file.text())
          .then(JSON.parse),
      );
    names = (await nameLists.get(path).catch(() => ({ names: [] }))).names;
  }
  const matching = names.filter(([id]) => `-${id}`.includes(`-${typed}`)).slice(0, 6);
  const link = ([id, path]) => element("li", {}, element("a", { href: new URL(path, ROOT) }, id));
  suggestions.replaceChildren(...(results && isWarm ? [] : matching.map(link)));
}

function chosen() {
  const state = new URLSearchParams(box.value.trim() && { q: box.value });
  for (const { name, type, value, checked } of filters) {
    if (type === "checkbox" ? checked : value) state.set(name, value);
  }
  return state;
}

function showHits(limit = PAGE) {
  const state = chosen();
  const mine = ++latest;
  history.replaceState(null, "", state.size > 0 ? `?${state}` : location.pathname);
  document.body.classList.toggle("cx-searching", state.has("q"));
  if (!state.has("q")) return results.replaceChildren();
  const narrowed = [results.dataset.facet, state.has("kind") && `kind:${state.get("kind")}`];
  const include = ["kind:manual", ...(state.has("withdrawn") ? ["status:withdrawn"] : [])];
  const pending = search([...narrowed.filter(Boolean), box.value].join(" "), limit, include);
  const draw = async () => {
    const hits = await pending;
    isWarm = true;
    suggestions.replaceChildren();
    const more = hits.length === limit && button("More results", () => showHits(limit * 3));
    const summary = hits.length > 0 ? `Best matches for “${box.value.trim()}”` : "Nothing matches.";
    return element(
      "div",
      {},
      element("p", { role: "status" }, summary),
      element("ol", { class: "cx-cards cx-hits" }, hits.map(drawHit)),
      more,
    );
  };
  const place = element("div");
  const shown = showWork(place, draw, "Loading the search engine");
  // Once the runtime is warm, the old hits stay until the new ones are there, so nothing flickers.
  (isWarm ? shown : Promise.resolve()).then(
    () => mine === latest && results.replaceChildren(place),
  );
}

const warm = () => start().catch(() => undefined); // A search will report the failure.

box.addEventListener("focus", warm, { once: true });
box.addEventListener("input", suggest);
box.closest("div").addEventListener("keydown", (event) => {
  const stops = [box, ...suggestions.querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
  } else if (event.key === "Enter" && event.target === box) {
    if (results) showHits();
    else location.href = new URL(`index.html?${chosen()}`, ROOT);
  }
});
addEventListener("keydown", (event) => {
  const isTyping = event.composedPath()[0].matches?.("input, textarea, select, [contenteditable]");
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    box.focus();
  }
});

if (results) {
  const state = new URLSearchParams(location.search);
  box.value ||= state.get("q") ?? "";
  for (const filter of filters) {
    if (filter.type === "checkbox") filter.checked = state.has(filter.name);
    else filter.value = state.get(filter.name) ?? "";
    filter.addEventListener("change", () => showHits());
  }
  box.addEventListener("input", debounced(showHits, 120));
  if (box.value) showHits();
  else if (!navigator.connection?.saveData) setTimeout(warm, 1000);
}
