// Draws the workbench's results: a summary if there are several files, and then each file's report.

/** @import { RecordsReport } from "../cartex.js" */
/** @import { FileResult, OpenFiles } from "./results.js" */

import { element } from "../dom.js";
import { isReadable } from "../headlines.js";
import { drawFailure, drawFindings, drawReport, drawSection, showWork, TONES } from "../report.js";
import { drawDetails, drawOnOpening } from "./details.js";
import { drawFindBox } from "./find.js";
import { drawSaveButtons } from "./saving.js";

const BADGES = { fail: "fail", warning: "unsigned", pass: "pass" };

/** @param {FileResult[]} results */
function summaryHeadline(results) {
  /** @param {FileResult["outcome"]} wanted */
  const count = (wanted) => results.filter(({ outcome }) => outcome === wanted).length;
  const [failed, unsigned, total] = [count("fail"), count("warning"), results.length];
  if (failed > 0) return `${failed} of ${total} files ${failed === 1 ? "fails" : "fail"}.`;
  if (unsigned > 0) return `No file fails, but nobody signed ${unsigned} of the ${total}.`;
  return `All ${total} files pass.`;
}

/**
 * Return one headline for all the files, and a line for each that links to its report.
 * @param {FileResult[]} results The failures come first.
 */
function drawSummary(results) {
  const rows = results.map(({ file, outcome, headline }, index) =>
    element(
      "li",
      {},
      element("span", { class: `cx-badge cx-${outcome}` }, BADGES[outcome]),
      element("a", { href: `#file-${index + 1}` }, file.name),
      element("span", {}, headline),
    ),
  );
  return element(
    "section",
    { id: "summary", class: `cx-report ${TONES[results[0]?.outcome ?? "fail"]}` },
    element("p", { class: "cx-eyebrow" }, "Summary"),
    element("h2", {}, summaryHeadline(results)),
    element("ul", { class: "cx-findings cx-summary" }, rows),
  );
}

/**
 * @param {FileResult} result
 * @param {RecordsReport} records
 * @param {OpenFiles} open
 */
function drawRecords({ file, outcome, headline }, records, open) {
  return element(
    "article",
    {
      class: `cx-report ${TONES[outcome]}`,
      "data-records": records.type,
      "data-ok": String(records.ok),
      "data-file": file.name,
    },
    element("p", { class: "cx-eyebrow" }, "OACS records, which no signature covers"),
    element("h2", {}, headline),
    element("p", {}, element("code", {}, file.name)),
    Boolean(open.options.policies?.length) &&
      element("p", {}, "The policy was not applied, because it covers only artifacts."),
    drawFindings(records.findings),
    records.sections.map(drawSection),
  );
}

/**
 * Return one file's report. Its details are shown at once only if it is the only file.
 * @param {FileResult} result
 * @param {OpenFiles} open
 * @param {boolean} isAlone
 * @param {() => unknown} checkAgain
 */
function drawFile(result, open, isAlone, checkAgain) {
  const { file, verdict, records, error } = result;
  const tools = isAlone && [drawSaveButtons([result], open), drawFindBox([result])];
  if (records) return [drawRecords(result, records, open), tools];
  if (!verdict) return drawFailure(error, checkAgain, `${file.name} was not checked.`);
  const report = drawReport(file.name, verdict.report, verdict);
  if (!isReadable(verdict.report)) return [report, tools];

  const draw = () => drawDetails(file, verdict, open.options);
  if (!isAlone) return [report, drawOnOpening(`Look inside ${file.name}`, draw)];
  const details = element("div");
  showWork(details, draw, "Looking inside");
  return [report, tools, details];
}

/**
 * Return everything that the workbench shows about the open files.
 * @param {FileResult[]} results
 * @param {OpenFiles} open
 * @param {() => unknown} checkAgain
 */
export function drawResults(results, open, checkAgain) {
  const reports = results.map((result, index) =>
    element(
      "div",
      { id: `file-${index + 1}`, tabindex: -1 },
      drawFile(result, open, results.length === 1, checkAgain),
    ),
  );
  return element(
    "div",
    {},
    results.length > 1 && [
      drawSummary(results),
      drawSaveButtons(results, open),
      drawFindBox(results),
    ],
    reports,
  );
}
