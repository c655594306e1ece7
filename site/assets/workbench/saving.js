// The buttons that save the workbench's reports to the visitor's downloads, as JSON or as SARIF.

/** @import { FileResult, OpenFiles } from "./results.js" */

import { inspect } from "../cartex.js";
import { button, element, saveFile } from "../dom.js";
import { policyFiles } from "../inputs.js";
import { showWork } from "../report.js";
import { call } from "../runtime.js";

/**
 * Return what `cartex inspect --json` or `cartex capsule inspect --json` prints for a file.
 * @param {FileResult} result
 * @param {OpenFiles} open
 */
async function asJson({ file, verdict, records, error }, open) {
  if (records) {
    const { sections, ...report } = records;
    return report;
  }
  if (!verdict) return { ok: false, error: String(error) };
  const { sections, diagram, parts, ...report } =
    verdict.inspection ?? (await inspect(file, open.options));
  return report;
}

/**
 * Return one SARIF log of the files' findings and failed checks.
 * @param {FileResult[]} results
 * @param {OpenFiles} open
 */
async function asSarif(results, open) {
  const files = results.map(({ file, verdict }, index) => verdict && [index, file]);
  const entries = results.map(({ file, records, error }) => ({
    name: file.name,
    findings: records?.findings ?? [],
    error: error ? String(error) : null,
  }));
  const artifacts = Object.fromEntries(files.filter((pair) => pair !== undefined));
  return call("sarif", { ...artifacts, ...(await policyFiles(open.options)) }, { entries });
}

/**
 * Return the buttons that save the report on `results`. As JSON, several files make a list.
 * @param {FileResult[]} results
 * @param {OpenFiles} open
 */
export function drawSaveButtons(results, open) {
  const only = results.length === 1 ? results[0] : undefined;
  const status = element("div", { class: "cx-muted" });
  /** @param {FileResult} result */
  const withPath = async (result) => ({ path: result.file.name, ...(await asJson(result, open)) });
  const makeJson = () => (only ? asJson(only, open) : Promise.all(results.map(withPath)));
  /** @type {(format: string, suffix: string, make: () => Promise<object>) => HTMLElement} */
  const drawButton = (format, suffix, make) => {
    const name = `${only?.file.name ?? "cartex"}.${suffix}`;
    const save = async () => {
      saveFile(name, JSON.stringify(await make(), null, 2));
      return `Saved as ${name}.`;
    };
    const label = `Save ${only ? "the report" : "all"} as ${format}`;
    return button(label, () => showWork(status, save, "Saving"));
  };
  const buttons = [
    drawButton("JSON", "report.json", makeJson),
    drawButton("SARIF", "sarif", () => asSarif(results, open)),
  ];
  return [element("p", { class: "cx-actions" }, buttons), status];
}
