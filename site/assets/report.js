// Draws what the core reports.

import { element } from "./dom.js";
import { runtimeEvents } from "./runtime.js";

const HEADLINES = {
  intact: "Intact: this is what the signer signed.",
  tampered: "Tampered: this is not what was signed.",
  unsigned: "Unsigned: nobody vouches for this.",
  malformed: "Malformed: this can't be read as an artifact.",
};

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

export function drawFields(fields) {
  const rows = Object.entries(fields)
    .filter(([, value]) => value)
    .map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", { class: "cx-fields" }, rows);
}

export function drawSection({ title, columns, rows, note }) {
  const head = element(
    "tr",
    {},
    columns.map((name) => element("th", { scope: "col" }, name)),
  );
  const row = (cells) =>
    element(
      "tr",
      {},
      cells.map((cell, i) => element("td", { "data-column": columns[i] }, cell)),
    );
  const plain = columns[0] === "Field";
  const table = element(
    "table",
    { class: `cx-table${plain ? " cx-pairs" : ""}` },
    element("thead", {}, head),
    element("tbody", {}, rows.slice(0, 500).map(row)),
  );
  const notes = [
    note,
    rows.length > 500 && `The first 500 of ${rows.length}; the saved report has all.`,
  ];
  return element(
    "section",
    {},
    element("h3", {}, title),
    element("p", { class: "cx-muted" }, notes),
    table,
  );
}

/** A snippet's pieces are plain and matched by turns. */
export function drawSnippet(pieces) {
  return pieces.map((piece, index) => (index % 2 ? element("mark", {}, piece) : piece));
}

export function drawReport(name, report) {
  const refused = report.integrity === "intact" && !report.ok;
  const unsaid = report.findings.filter(
    (f) => f.severity === "error" || f.message !== report.trust_reason,
  );
  return element(
    "article",
    {
      class: `cx-report ${report.ok ? "cx-ok" : "cx-not-ok"}`,
      "data-integrity": report.integrity,
      "data-ok": String(report.ok),
      "data-file": name,
    },
    element("p", { class: "cx-eyebrow" }, "Checked just now, in your browser"),
    element(
      "h2",
      {},
      refused ? "Refused: intact, but the signer is not acceptable." : HEADLINES[report.integrity],
    ),
    drawFields({
      File: name,
      Kind: report.kind,
      Artifact: report.id && `${report.publisher}/${report.id}@${report.version}`,
      Signer: report.keyid && `${report.trust}. ${report.trust_reason}`,
      Key: report.keyid && element("code", {}, report.keyid),
      Signed: report.signed_at,
      Digest: report.digest && element("code", {}, report.digest),
    }),
    drawFindings(unsaid),
    element(
      "details",
      {},
      element("summary", {}, "The report as JSON"),
      element("pre", { "data-report": true }, element("code", {}, JSON.stringify(report, null, 2))),
    ),
  );
}

/** Show progress in `place` while `work` runs, then its result, or plainly why there is none. */
export async function showWork(place, work, label = "Checking") {
  const bar = element("progress", { max: 1, "aria-label": label });
  const onProgress = ({ detail }) => bar.setAttribute("value", detail);
  place.replaceChildren(element("p", { class: "cx-working" }, `${label}… `, bar));
  runtimeEvents.addEventListener("progress", onProgress);
  try {
    place.replaceChildren(await work());
  } catch (error) {
    const advice = [
      "Nothing was checked. ",
      element("code", {}, "cartex"),
      " does the same on your device.",
    ];
    place.replaceChildren(
      element("p", { class: "cx-report cx-not-ok", role: "alert" }, error.message, " ", advice),
    );
  } finally {
    runtimeEvents.removeEventListener("progress", onProgress);
  }
}
