// The workbench's "Find inside" box, which has the Python core search the open files.
// A file that failed its signature or a hash is never searched, and the box says so.

/** @import { Hit } from "../cartex.js" */
/** @import { FileResult } from "./results.js" */

import { searchInside } from "../cartex.js";
import { debounced, element } from "../dom.js";
import { drawSnippet, showWork } from "../report.js";
import { call } from "../runtime.js";

/** @param {FileResult} result */
function isSearchable({ verdict, records }) {
  if (verdict) return verdict.report.ok || verdict.report.integrity === "unsigned";
  return Boolean(records?.ok);
}

/**
 * Return the list items for one file: its hits, or the reason why it could not be searched.
 * @param {FileResult} result
 * @param {string} query
 */
async function drawHits({ file, records, outcome, headline }, query) {
  const name = () => element("code", {}, file.name);
  /** @param {Hit} hit */
  const drawHit = (hit) =>
    element(
      "li",
      {},
      [name(), " ", element("code", {}, hit.file || hit.id), " ", drawSnippet(hit.pieces)],
      outcome === "fail" && element("strong", { class: "cx-failed" }, " ", headline),
    );
  const hits = records
    ? await call("find_records", { artifact: file }, { query })
    : await searchInside(file, query);
  return hits.map(drawHit);
}

/**
 * Return the box, or `false` if none of the files can be searched.
 * @param {FileResult[]} results
 */
export function drawFindBox(results) {
  const searchable = results.filter(isSearchable);
  const skipped = results.filter((result) => !isSearchable(result));
  const box = element("input", { type: "text", autocomplete: "off" });
  const output = element("div", { "aria-live": "polite" });

  /** @param {string} query */
  const search = async (query) => {
    const answers = await Promise.allSettled(searchable.map((result) => drawHits(result, query)));
    const failures = answers.flatMap((answer, index) =>
      answer.status === "rejected"
        ? `${searchable[index]?.file.name} could not be searched: ${answer.reason.message}`
        : [],
    );
    if (failures.length === answers.length) throw new Error(failures.join(" "));
    const items = answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []));
    const notes = [
      ...failures,
      ...skipped.map(({ file, headline }) => `${file.name} was not searched. ${headline}`),
    ];
    return element(
      "ul",
      { class: "cx-findings cx-found" },
      items.length > 0 ? items : element("li", {}, "Nothing matches."),
      notes.map((note) => element("li", { class: "cx-failed" }, note)),
    );
  };
  const showHits = () => {
    // Each query has its own container, so that a slow answer can't replace a later one.
    const container = element("div");
    output.replaceChildren(container);
    if (box.value.trim()) showWork(container, () => search(box.value), "Searching");
  };
  box.addEventListener("input", debounced(showHits, 150));
  const label = element("label", { class: "cx-field cx-find" }, "Find inside", box);
  return searchable.length > 0 && element("section", {}, label, output);
}
