// Asks the Python core, running in the browser, to rank the documents of the site's index. Importing
// this module doesn't load the runtime, but the first question does.

/** @import { IndexFiles } from "./index-files.js" */

import { fetchFiles } from "../inputs.js";
import { call } from "../runtime.js";
import { ROOT } from "../site.js";

/**
 * Return the numbers of all the documents that match, and the matched terms.
 * @param {IndexFiles} index
 * @param {string} query
 * @param {string[]} include
 */
export async function rankInCore(index, query, include) {
  const options = { top: index.name, query, include };
  let answer = await call("rank", {}, options);
  while ("needs" in answer)
    answer = await call("rank", await fetchFiles(answer.needs, ROOT), options);
  return answer;
}
