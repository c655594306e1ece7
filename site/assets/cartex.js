// The public module through which any page can use Cartex's core: to verify, inspect, check and
// search. cartex.d.ts has each function's type and description.
//
// The core runs in a web worker, which is downloaded from the site that serves this module. Nothing is
// uploaded. A file that fails a check gives a report. A promise rejects only if no report can be
// made, as when the worker or an input can't be downloaded.

/** @import * as Api from "./cartex.js" */

import { decideVerdict, hasProperties } from "./headlines.js";
import { fetchFiles, policyFiles, toBlob } from "./inputs.js";
import { call, progressListeners, start } from "./runtime.js";
import { ROOT } from "./site.js";

/** @type {typeof Api.load} */
export const load = async (onProgress = () => undefined) => {
  progressListeners.add(onProgress);
  await start().finally(() => progressListeners.delete(onProgress));
};

/** @type {typeof Api.verify} */
export const verify = async (artifact, options = {}) =>
  call("verify", { artifact: await toBlob(artifact), ...(await policyFiles(options)) });

/** @type {typeof Api.inspect} */
export const inspect = async (artifact, options = {}) =>
  call("inspect", { artifact: await toBlob(artifact), ...(await policyFiles(options)) });

/** @type {typeof Api.verdict} */
export const verdict = async (artifact, options = {}) => {
  const { policies = [], ...trustOptions } = options;
  const files = { artifact: await toBlob(artifact), ...(await policyFiles(trustOptions)) };
  const report = await call("verify", files);
  const hasPolicy = policies.length > 0;
  // Inspecting downloads more of the core, so it is left out where it can't change the answer.
  if (!hasPolicy && !hasProperties(report)) return decideVerdict(report);
  const inspection = await call("inspect", { ...files, ...(await policyFiles({ policies })) });
  return decideVerdict(report, inspection, hasPolicy);
};

/** @type {typeof Api.inspectCapsules} */
export const inspectCapsules = async (files, options = {}) => {
  const numbered = Object.fromEntries((await Promise.all(files.map(toBlob))).entries());
  return call("records", { ...numbered, ...(await policyFiles(options)) });
};

/** @type {typeof Api.checkPlan} */
export const checkPlan = async (plan) => call("check", { artifact: await toBlob(plan) });

/** @type {typeof Api.search} */
export const search = async (query, { exchange = ROOT, limit = 10, include = [] } = {}) => {
  const root = new URL(String(exchange).replace(/\/?$/, "/"), document.baseURI);
  const rootFile = await toBlob(new URL("exchange.json", root));
  const indexRoot = JSON.parse(await rootFile.text()).search;
  const options = { top: indexRoot, query, limit, include };
  let answer = await call("search", {}, options);
  while ("needs" in answer) {
    answer = await call("search", await fetchFiles(answer.needs, root), options);
  }
  return answer.hits;
};

/** @type {typeof Api.searchInside} */
export const searchInside = async (artifact, query) =>
  call("find", { artifact: await toBlob(artifact) }, { query });
