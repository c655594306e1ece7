// Draws the Studio's review of a draft: its diagram, findings and verdicts. Each finding and failed
// property links to its node. It also draws the notice that the runtime failed to load.
// This module only makes elements: the Python core does the checks.

/** @import { DraftReport } from "../../../wasm/types/bridge.js" */

import { button, element } from "../dom.js";
import { drawFindings } from "../report.js";
import { drawVerdicts } from "../verdicts.js";

/** A diagram that is wider than this many pixels can't be read if it is shrunk to fit a phone. */
const MAX_FITTED_WIDTH = 600;

/**
 * Return the line that says whether the draft is ready, and how many passes checked nothing.
 * @param {DraftReport} report
 */
function drawStatus({ ok, properties }) {
  const passes = Object.values(properties).filter(({ verdict }) => verdict === "pass");
  const vacuous = passes.filter((outcome) => outcome.vacuous).length;
  return element(
    "p",
    { class: `cx-notice cx-draft-status cx-${ok ? "pass" : "fail"}`, "data-draft-ok": String(ok) },
    element("strong", {}, ok ? "Ready to sign." : "Not ready yet."),
    ok && " It is an unsigned draft until you do.",
    ok &&
      vacuous > 0 &&
      ` Of the properties that pass, ${vacuous} of ${passes.length} had nothing to check.`,
  );
}

/**
 * Return the diagram, followed by the status, the findings and the verdicts.
 * @param {DraftReport} report
 * @param {(id: string) => unknown} showNode
 * @param {(line: number) => unknown} showLine
 */
export function drawReview(report, showNode, showLine) {
  const review = drawVerdicts(report.diagram, report.properties);
  const shapes = [...review.querySelectorAll("[data-node]")];
  /**
   * Mark a node as having a problem, and add a link to it at the end of `item`.
   * @param {Element} item
   * @param {string | null | undefined} id
   */
  const pointToNode = (item, id) => {
    const shape = shapes.find((other) => other.getAttribute("data-node") === id);
    if (!id || !shape) return;
    shape.classList.add("cx-faulty");
    item.append(
      " ",
      button(`Show ${id}`, () => showNode(id), { class: "cx-link" }),
    );
  };

  const findings = drawFindings(report.findings);
  for (const [index, item] of [...(findings ? findings.children : [])].entries()) {
    const { node, line } = report.places[index] ?? {};
    pointToNode(item, node);
    if (line)
      item.append(
        " ",
        button(`Go to line ${line}`, () => showLine(line), { class: "cx-link" }),
      );
  }
  for (const item of review.querySelectorAll("[data-verdict=fail]")) {
    const outcome = report.properties[item.getAttribute("data-property") ?? ""];
    const lastStep = outcome?.trace.slice(-1).map(({ step }) => step) ?? [];
    const steps = outcome?.steps.length ? outcome.steps : lastStep;
    for (const id of new Set(steps)) pointToNode(item.querySelector("p") ?? item, id);
  }

  const summary = element("div", {}, element("h2", {}, "Checks"), drawStatus(report), findings);
  const figure = review.querySelector(".cx-figure");
  figure?.removeAttribute("tabindex"); // The nodes take the focus instead.
  const svg = review.querySelector("svg");
  svg?.classList.toggle("cx-wide", svg.width.baseVal.value > MAX_FITTED_WIDTH);
  if (figure) {
    figure.after(summary);
  } else {
    const reason =
      report.nodes.length > 0 ? "The draft is too large to draw." : "There is nothing to draw.";
    review.prepend(element("p", { class: "cx-muted" }, reason), summary);
  }
  return review;
}

/**
 * Return an error's message, and a button that calls `retry`.
 * @param {unknown} error
 * @param {boolean} hasDraft Whether a draft is open in the editor.
 * @param {() => unknown} retry
 */
export function drawFailure(error, hasDraft, retry) {
  const reason = error instanceof Error ? error.message : String(error);
  return element(
    "div",
    { class: "cx-report cx-not-ok", role: "alert" },
    element("p", {}, element("strong", {}, "The Studio could not load. "), reason),
    !navigator.onLine && element("p", {}, "You are offline."),
    hasDraft &&
      element("p", {}, "Your draft is not checked, but you can edit its text and export it."),
    element("p", {}, button("Try again", retry)),
  );
}
