// Turns the Python core's reports into HTML elements, and shows progress while one is being made.
// This module checks nothing itself, and makes no request.

/** @import { Finding, Report, Section } from "../../wasm/types/bridge.js" */
/** @import { Verdict } from "./cartex.js" */
/** @import { Content } from "./dom.js" */

import { button, element } from "./dom.js";
import { decideVerdict } from "./headlines.js";
import { progressListeners } from "./runtime.js";

const MAX_ROWS = 500;
/** The class that colours a report, for each outcome. */
export const TONES = { pass: "cx-ok", warning: "cx-warning", fail: "cx-not-ok" };

/**
 * Return a list of errors, warnings and notes, or `false` if there are none.
 * @param {Finding[]} findings
 */
export function drawFindings(findings) {
  const items = findings.map(({ code, severity, message, where }) =>
    element(
      "li",
      { class: `cx-${severity}`, "data-code": code },
      element("strong", {}, severity === "info" ? "note" : severity),
      " ",
      where && [element("code", {}, where), " "],
      message,
    ),
  );
  return items.length > 0 && element("ul", { class: "cx-findings" }, items);
}

/**
 * Return a list of names and values, leaving out the values that are empty.
 * @param {Record<string, Content>} fields
 */
function drawFields(fields) {
  const rows = Object.entries(fields)
    .filter(([, value]) => value)
    .map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", { class: "cx-fields" }, rows);
}

/**
 * Return a table with its title. A long table is cut short, and says so.
 * @param {Section} section
 */
export function drawSection({ title, columns, rows, note }) {
  const head = element(
    "tr",
    {},
    columns.map((name) => element("th", { scope: "col" }, name)),
  );
  /** @param {string[]} cells */
  const drawRow = (cells) =>
    element(
      "tr",
      {},
      cells.map((cell, i) => element("td", { "data-column": columns[i] }, cell)),
    );
  const isNameValueTable = columns[0] === "Field";
  const table = element(
    "table",
    { class: `cx-table${isNameValueTable ? " cx-pairs" : ""}` },
    element("thead", {}, head),
    element("tbody", {}, rows.slice(0, MAX_ROWS).map(drawRow)),
  );
  const notes = [
    note,
    rows.length > MAX_ROWS &&
      ` These are the first ${MAX_ROWS} of ${rows.length} rows. The saved report has them all.`,
  ];
  return element(
    "section",
    {},
    element("h3", {}, title),
    element("p", { class: "cx-muted" }, notes),
    table,
  );
}

/**
 * Return a search result's excerpt, with the words that matched highlighted.
 * @param {string[]} pieces Those at odd indexes are the words that matched.
 */
export function drawSnippet(pieces) {
  return pieces.map((piece, index) => (index % 2 ? element("mark", {}, piece) : piece));
}

/**
 * Return the result of verifying a file: whether it is intact, who signed it, and the findings.
 * @param {string} name The file's name.
 * @param {Report} report
 * @param {Verdict} verdict The verdict that the report is part of, if more than the signature was checked.
 */
export function drawReport(name, report, verdict = decideVerdict(report)) {
  // The Signer field shows `trust_reason`, so a warning or note that repeats it is left out.
  const findings = (verdict.inspection ?? report).findings.filter(
    ({ severity, message }) => severity === "error" || message !== report.trust_reason,
  );
  /** @type {Finding[]} */
  const failedChecks = Object.entries(verdict.inspection?.properties ?? {})
    .filter(([, outcome]) => outcome.verdict === "fail" || outcome.verdict === "unknown")
    .map(([name, { message }]) => ({ code: name, severity: "error", message, where: name }));
  return element(
    "article",
    {
      class: `cx-report ${TONES[verdict.outcome]}`,
      "data-integrity": report.integrity,
      "data-ok": String(verdict.outcome === "pass"),
      "data-file": name,
    },
    element("p", { class: "cx-eyebrow" }, "Checked just now, in your browser"),
    element("h2", {}, verdict.headline),
    drawFields({
      File: name,
      Kind: report.kind,
      Artifact: report.id && `${report.publisher}/${report.id}@${report.version}`,
      Signer: report.keyid && `${report.trust}. ${report.trust_reason}`,
      Key: report.keyid && element("code", {}, report.keyid),
      Signed: report.signed_at,
      Digest: report.digest && element("code", {}, report.digest),
    }),
    drawFindings([...failedChecks, ...findings]),
    element(
      "details",
      {},
      element("summary", {}, "The report as JSON"),
      element("pre", { "data-report": true }, element("code", {}, JSON.stringify(report, null, 2))),
    ),
  );
}

/**
 * Return the notice that some work gave no answer, with the reason and a button to try again.
 * @param {unknown} error
 * @param {() => unknown} tryAgain
 * @param {string} title
 */
export function drawFailure(error, tryAgain, title) {
  const reason = error instanceof Error ? error.message : String(error);
  const advice = [element("code", {}, "cartex"), " does the same on your device."];
  return element(
    "div",
    { class: "cx-report cx-not-ok cx-failure" },
    element("p", { role: "alert" }, element("strong", {}, title), " ", reason),
    element(
      "p",
      { class: "cx-actions" },
      button("Try again", tryAgain),
      element("span", {}, advice),
    ),
  );
}

/**
 * Show a progress bar in `container` while `work` runs. Then show its result, or the error it threw.
 * @param {Element} container
 * @param {() => Promise<Node | string>} work
 * @param {string} label
 */
export async function showWork(container, work, label = "Checking") {
  const bar = element("progress", { max: 1, "aria-label": label });
  /** @param {number} fraction */
  const onProgress = (fraction) => bar.setAttribute("value", String(fraction));
  container.replaceChildren(element("p", { class: "cx-working" }, `${label}… `, bar));
  progressListeners.add(onProgress);
  try {
    container.replaceChildren(await work());
  } catch (error) {
    const tryAgain = () => {
      showWork(container, work, label);
      // The button that had the focus is gone, so the keyboard goes on from here.
      container.setAttribute("tabindex", "-1");
      if (container instanceof HTMLElement) container.focus();
    };
    container.replaceChildren(drawFailure(error, tryAgain, `${label} failed.`));
  } finally {
    progressListeners.delete(onProgress);
  }
}
