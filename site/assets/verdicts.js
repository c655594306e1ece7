// Draws the diagram of a plan, workflow or graph, and the verdict on each property that was checked.
// Where a verdict comes with a trace (an example run), buttons step through it on the diagram.
// This module only makes elements: the Python core decides the verdicts.

/** @import { Outcome, TraceEvent } from "../../wasm/types/bridge.js" */

import { button, element } from "./dom.js";

/** The state that a step is shown in after each kind of event. The style sheet colours it. */
const STATE_AFTER = {
  begin: "active",
  acquire: "active",
  fire: "done",
  complete: "done",
  fail: "failed",
  stuck: "failed",
};

/**
 * Return an event as a sentence, such as "refund begins".
 * @param {TraceEvent} traceEvent
 */
function describeEvent({ step, event, lock, note }) {
  let verb = `${event}s`;
  if (event === "stuck") verb = "is stuck";
  if (event === "acquire") verb = `takes ${lock}`;
  return note ? `${step} ${verb} (${note})` : `${step} ${verb}`;
}

/**
 * Return the buttons that step through `trace`, marking each step's state in the diagram `figure`.
 * @param {TraceEvent[]} trace
 * @param {HTMLElement} figure
 */
function drawTraceControls(trace, figure) {
  const caption = element("span", { role: "status" }, `A run of ${trace.length} events`);
  let position = 0;
  /** @param {number} distance */
  const move = (distance) => {
    position = Math.max(0, Math.min(trace.length, position + distance));
    const past = trace.slice(0, position);
    const current = past.at(-1);
    const states = new Map(past.map(({ step, event }) => [step, STATE_AFTER[event]]));
    for (const node of figure.querySelectorAll("[data-node]")) {
      const step = node.getAttribute("data-node") ?? "";
      node.setAttribute("data-state", states.get(step) ?? "");
      node.classList.toggle("cx-current", step === current?.step);
    }
    // On a narrow screen the diagram scrolls sideways, and the step may be out of sight.
    const marked = figure.querySelector(".cx-current")?.getBoundingClientRect();
    if (marked) {
      const frame = figure.getBoundingClientRect();
      figure.scrollLeft += marked.x + marked.width / 2 - (frame.x + frame.width / 2);
    }
    caption.textContent = current
      ? `${position} of ${trace.length}: ${describeEvent(current)}`
      : "Nothing has begun";
  };
  return element(
    "p",
    { class: "cx-actions" },
    button("Back", () => move(-1)),
    button("Next event", () => move(1)),
    caption,
  );
}

/**
 * Return the diagram, followed by the list of verdicts.
 * @param {string | null} svg It is parsed as markup, so it must come from the core, which escapes every label.
 * @param {Record<string, Outcome>} properties
 */
export function drawVerdicts(svg, properties) {
  const figure = element("div", {
    class: "cx-figure",
    tabindex: 0,
    role: "group",
    "aria-label": "Diagram",
  });
  if (svg) figure.append(new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
  // Failures come first, so that their buttons are beside the diagram even on a narrow screen.
  const failuresFirst = Object.entries(properties).sort(
    ([, a], [, b]) => Number(b.verdict === "fail") - Number(a.verdict === "fail"),
  );
  const items = failuresFirst.map(([name, { verdict, message, mend, trace, vacuous }]) =>
    element(
      "li",
      { "data-property": name, "data-verdict": verdict },
      element("span", { class: `cx-badge cx-${verdict}` }, verdict),
      " ",
      element("code", {}, name),
      (verdict === "fail" || verdict === "unknown") &&
        element("p", {}, message, " ", element("em", {}, mend)),
      vacuous && element("p", {}, "There was nothing to check. ", message),
      trace.length > 0 && drawTraceControls(trace, figure),
    ),
  );
  return element(
    "div",
    { class: "cx-checked" },
    svg && figure,
    items.length > 0 && element("ul", { class: "cx-verdicts" }, items),
  );
}
