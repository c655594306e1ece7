// Asks the Python core, running in the browser, to search the site's index. Importing this module
// doesn't load the runtime, but the first question does.

import { call } from "../runtime.js";
import { fetchFile } from "../site.js";

/** @import { IndexFiles } from "./index-files.js" */

/**
 * Return the best hits as `cartex search --json` prints them.
 * @param {IndexFiles} index
 * @param {string} query
 * @param {number} limit
 * @param {string[]} include
 */
export async function searchInCore(index, query, limit, include) {
  const options = { top: index.name, query, limit, include };
  let answer = await call("search", {}, options);
  while ("needs" in answer) answer = await call("search", await download(answer.needs), options);
  return answer.hits;
}

/**
 * Return the numbers of all the documents that match, and the matched terms.
 * @param {IndexFiles} index
 * @param {string} query
 * @param {string[]} include
 */
export async function rankInCore(index, query, include) {
  const options = { top: index.name, query, include };
  let answer = await call("rank", {}, options);
  while ("needs" in answer) answer = await call("rank", await download(answer.needs), options);
  return answer;
}

/**
 * Download the index files that the core says it lacks.
 * @param {Record<string, string>} paths The path of each file, by its name.
 */
async function download(paths) {
  const downloads = Object.entries(paths).map(
    async ([name, path]) => /** @type {const} */ ([name, await fetchFile(path)]),
  );
  return Object.fromEntries(await Promise.all(downloads));
}
