// Checks the files that the workbench has open, and gives each a result. It makes no elements.

/** @import { InspectOptions, RecordsReport, Verdict } from "../cartex.js" */

import { inspectCapsules, verdict } from "../cartex.js";

/**
 * The answer for one file. Exactly one of `verdict`, `records` and `error` is set.
 * @typedef {object} FileResult
 * @property {File} file
 * @property {Verdict["outcome"]} outcome
 * @property {string} headline
 * @property {Verdict} [verdict] For an artifact.
 * @property {RecordsReport} [records] For a file of OACS records.
 * @property {unknown} [error] Why the file could not be checked.
 */

/**
 * What the workbench has open.
 * @typedef {object} OpenFiles
 * @property {File[]} artifacts
 * @property {File[]} records The files of OACS records, which are an agent's memories and context.
 * @property {InspectOptions} options The files that decide what is accepted.
 */

const WORST_FIRST = ["fail", "warning", "pass"];

/** @type {(file: File, error: unknown) => FileResult} */
const notChecked = (file, error) => ({ file, outcome: "fail", headline: "Not checked.", error });

/**
 * @param {File} file
 * @param {InspectOptions} options
 * @returns {Promise<FileResult>}
 */
async function checkArtifact(file, options) {
  try {
    const answer = await verdict(file, options);
    return { file, outcome: answer.outcome, headline: answer.headline, verdict: answer };
  } catch (error) {
    return notChecked(file, error);
  }
}

/**
 * Check files of OACS records together, since they refer to each other.
 * @param {File[]} files
 * @returns {Promise<FileResult[]>}
 */
async function checkRecords(files) {
  if (files.length === 0) return [];
  try {
    return (await inspectCapsules(files)).map((records, index) => ({
      file: /** @type {File} */ (files[index]), // The core returns one report for each file.
      outcome: records.ok ? "pass" : "fail",
      headline: records.ok
        ? "Consistent: its hashes and rules hold."
        : "Failed: a hash or a rule doesn't hold.",
      records,
    }));
  } catch (error) {
    return files.map((file) => notChecked(file, error));
  }
}

/**
 * Return a result for every open file, the failures first. One file's error doesn't stop the others.
 * @param {OpenFiles} open
 */
export async function checkFiles({ artifacts, records, options }) {
  const checks = [...artifacts.map((file) => checkArtifact(file, options)), checkRecords(records)];
  return (await Promise.all(checks))
    .flat()
    .sort((a, b) => WORST_FIRST.indexOf(a.outcome) - WORST_FIRST.indexOf(b.outcome));
}
