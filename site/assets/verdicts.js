// A diagram with the verdicts on it, and a way to step through each counterexample.

import { button, element } from "./dom.js";

const STATES = {
  begin: "active",
  acquire: "active",
  fire: "done",
  complete: "done",
  fail: "failed",
  stuck: "failed",
};

function describe({ step, event, lock, note }) {
  const verb = { stuck: "is stuck", acquire: `takes ${lock}` }[event] ?? `${event}s`;
  return `${step} ${verb}${note ? ` (${note})` : ""}`;
}

function stepper(trace, figure) {
  const caption = element("span", { role: "status" }, `A run of ${trace.length} events`);
  let shown = 0;
  const go = (step) => {
    shown = Math.max(0, Math.min(trace.length, shown + step));
    const states = new Map(trace.slice(0, shown).map(({ step, event }) => [step, STATES[event]]));
    for (const node of figure.querySelectorAll("[data-node]")) {
      node.dataset.state = states.get(node.dataset.node) ?? "";
      node.classList.toggle("cx-current", trace[shown - 1]?.step === node.dataset.node);
    }
    caption.textContent = shown
      ? `${shown} of ${trace.length}: ${describe(trace[shown - 1])}`
      : "Nothing has begun";
  };
  return element(
    "p",
    { class: "cx-actions" },
    button("Back", () => go(-1)),
    button("Next event", () => go(1)),
    caption,
  );
}

/** `svg` comes from the core, which escapes every label. */
export function drawVerdicts(svg, properties) {
  const figure = element("div", {
    class: "cx-figure",
    tabindex: 0,
    role: "group",
    "aria-label": "Diagram",
  });
  if (svg) figure.append(new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
  const items = Object.entries(properties).map(([name, { verdict, message, mend, trace }]) =>
    element(
      "li",
      { "data-property": name, "data-verdict": verdict },
      element("span", { class: `cx-badge cx-${verdict}` }, verdict),
      " ",
      element("code", {}, name),
      (verdict === "fail" || verdict === "unknown") &&
        element("p", {}, message, " ", element("em", {}, mend)),
      trace.length > 0 && stepper(trace, figure),
    ),
  );
  return element(
    "div",
    { class: "cx-checked" },
    svg && figure,
    items.length > 0 && element("ul", { class: "cx-verdicts" }, items),
  );
}
