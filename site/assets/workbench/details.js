// Draws what an artifact holds: its description, its diagram and checks, its tables and its files.

/** @import { InspectOptions, Verdict } from "../cartex.js" */

import { checkPlan, inspect } from "../cartex.js";
import { element } from "../dom.js";
import { drawFindings, drawSection, showWork } from "../report.js";
import { call } from "../runtime.js";
import { drawVerdicts } from "../verdicts.js";

/**
 * Return a closed `details` element, whose content is made when it is first opened.
 * @param {string} title
 * @param {() => Promise<Node>} draw
 */
export function drawOnOpening(title, draw) {
  const content = element("div");
  const toggle = () => {
    if (content.childElementCount === 0) showWork(content, draw, "Reading");
  };
  return element("details", { class: "cx-file", toggle }, element("summary", {}, title), content);
}

/**
 * Return the list of a cartridge's files.
 * @param {File} artifact
 * @param {string[]} parts The cartridge's signed parts. Those named `cartridge:` are metadata.
 */
function drawFileList(artifact, parts) {
  /** @param {string} name */
  const drawFile = (name) =>
    drawOnOpening(name, async () =>
      element("pre", {}, element("code", {}, await call("part", { artifact }, { name }))),
    );
  const files = parts.filter((name) => !name.startsWith("cartridge:"));
  return element("section", {}, element("h3", {}, "Browse the files"), files.map(drawFile));
}

/**
 * Return the description of what an artifact holds.
 * @param {File} artifact
 * @param {Verdict} verdict
 * @param {InspectOptions} options
 */
export async function drawDetails(artifact, verdict, options) {
  const inspection = verdict.inspection ?? (await inspect(artifact, options));
  const { kind, card, contents, properties, sections, diagram, parts } = inspection;
  // For a plan that can't be read, checking it gives the reasons with their line numbers.
  const { findings } = kind === "plan" && !contents ? await checkPlan(artifact) : inspection;
  const shown = new Set((verdict.inspection ?? verdict.report).findings.map(placeAndMessage));
  const hasVerdicts = Object.keys(properties).length > 0;
  const canBrowse = verdict.report.ok && parts.length > 0;
  // These tables are left out, because the verdicts and the file list show the same.
  const replacedTables = canBrowse ? ["Properties", "Files"] : ["Properties"];
  return element(
    "div",
    { class: "cx-details" },
    contents && [element("h3", {}, card.name), element("p", {}, card.description)],
    drawFindings(findings.filter((finding) => !shown.has(placeAndMessage(finding)))),
    (diagram || hasVerdicts) && drawVerdicts(diagram, properties),
    sections.filter(({ title }) => !replacedTables.includes(title)).map(drawSection),
    canBrowse && drawFileList(artifact, parts),
  );
}

/** @param {{ where: string, message: string }} finding */
const placeAndMessage = ({ where, message }) => `${where}: ${message}`;
