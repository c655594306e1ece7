// The script of the workbench, the page that verifies and inspects files that the visitor picks.
//
// It gives the files to the Python core, which runs in the browser, and draws the reports. No file is
// uploaded. It downloads examples from this site, and saves a report to the downloads on request.

/** @import { PolicyFiles, PolicyRole } from "../../wasm/types/bridge.js" */

import { button, debounced, element, findElements, requireElement, saveFile } from "./dom.js";
import { drawFindings, drawReport, drawSection, drawSnippet, showWork } from "./report.js";
import { call, start } from "./runtime.js";
import { enableOfflineUse, fetchFile, requestedArtifact } from "./site.js";
import { drawVerdicts } from "./verdicts.js";

/** @type {[PolicyRole, string][]} */
const POLICY_LABELS = [
  ["trust", "trust registry"],
  ["signer", "signer key"],
  ["status", "status list"],
];

const fileInput = requireElement("input[type=file]", HTMLInputElement);
const results = requireElement("#results", HTMLElement);

/**
 * The files that decide which signers are accepted. They stay in use when other files are opened.
 * @type {Record<PolicyRole, File[]>}
 */
const policyFiles = { trust: [], signer: [], status: [], policy: [] };
/** @type {File[]} */
let artifactFiles = [];
/**
 * The files of OACS records, which are an agent's memories and context, and have no signature.
 * @type {File[]}
 */
let recordFiles = [];
/** Settles once the artifacts that were opened last have been verified. */
let lastOpenFinished = Promise.resolve();

/**
 * Return the policy files in use, under the names by which the core knows their roles.
 * @returns {PolicyFiles}
 */
function namedPolicyFiles() {
  return Object.fromEntries(
    POLICY_LABELS.flatMap(([role]) =>
      policyFiles[role].map((file, index) => [`${role}:${index}:${file.name}`, file]),
    ),
  );
}

/**
 * @param {string} fileName The name of the file that the report is about.
 * @param {object} report
 */
function drawSaveButton(fileName, report) {
  const save = () => saveFile(`${fileName}.report.json`, JSON.stringify(report, null, 2));
  return element("p", { class: "cx-actions" }, button("Save the report", save));
}

/**
 * Return a box that searches inside a cartridge or a capsule.
 * @param {File} artifact
 */
function drawSearchBox(artifact) {
  const list = element("ul", { class: "cx-findings", "aria-live": "polite" });
  const box = element("input", { type: "text", autocomplete: "off" });
  const showHits = async () => {
    const hits = await call("find", { artifact }, { query: box.value });
    const items = hits.map((hit) =>
      element("li", {}, element("code", {}, hit.file || hit.id), " ", drawSnippet(hit.pieces)),
    );
    if (items.length === 0 && box.value) items.push(element("li", {}, "Nothing matches."));
    list.replaceChildren(...items);
  };
  box.addEventListener("input", debounced(showHits, 150));
  return element("section", {}, element("label", { class: "cx-field" }, "Find inside", box), list);
}

/**
 * Return the list of a cartridge's files. Each file's text is read when it is first opened.
 * @param {File} artifact
 * @param {string[]} parts The cartridge's signed parts. Those named `cartridge:` are metadata.
 */
function drawFileList(artifact, parts) {
  /** @param {string} name */
  const drawFile = (name) => {
    const content = element("div");
    const readText = async () =>
      element("pre", {}, element("code", {}, await call("part", { artifact }, { name })));
    const toggle = () => {
      if (content.childElementCount === 0) showWork(content, readText);
    };
    return element("details", { class: "cx-file", toggle }, element("summary", {}, name), content);
  };
  const files = parts.filter((name) => !name.startsWith("cartridge:"));
  return element("section", {}, element("h3", {}, "Browse the files"), files.map(drawFile));
}

/**
 * Inspect an artifact, and return the description of what it holds.
 * @param {File} artifact
 */
async function drawDetails(artifact) {
  const answer = await call("inspect", { artifact, ...namedPolicyFiles() });
  // What remains in `inspection` is what `cartex inspect --json` prints.
  const { sections, diagram, parts, ...inspection } = answer;
  const { ok, kind, card, contents, properties } = inspection;
  // For a plan that can't be read, `check` gives the reasons with their line numbers.
  const planReport = kind === "plan" && !contents && (await call("check", { artifact }));
  const hasVerdicts = Object.keys(properties).length > 0;
  // These tables are left out, because the verdicts and the file list show the same.
  const replacedTables = ok ? ["Properties", "Files"] : ["Properties"];
  return element(
    "div",
    { class: "cx-details" },
    drawSaveButton(artifact.name, inspection),
    contents && [element("h3", {}, card.name), element("p", {}, card.description)],
    planReport && drawFindings(planReport.findings),
    (diagram || hasVerdicts) && drawVerdicts(diagram, properties),
    ok && (kind === "cartridge" || kind === "capsule") && drawSearchBox(artifact),
    sections.filter(({ title }) => !replacedTables.includes(title)).map(drawSection),
    ok && parts.length > 0 && drawFileList(artifact, parts),
  );
}

/**
 * Verify an artifact and show the report. Unless it is tampered or malformed, then start inspecting it.
 * @param {File} artifact
 */
async function showArtifact(artifact) {
  const verification = results.appendChild(element("div"));
  const details = results.appendChild(element("div"));
  let canInspect = false;
  await showWork(verification, async () => {
    const report = await call("verify", { artifact, ...namedPolicyFiles() });
    canInspect = report.kind !== null && ["intact", "unsigned"].includes(report.integrity);
    return drawReport(artifact.name, report);
  });
  // If the visitor has opened other files meanwhile, `details` is no longer on the page.
  if (canInspect && details.isConnected) {
    showWork(details, () => drawDetails(artifact), "Looking inside");
  }
}

/**
 * Check files of OACS records together, since they refer to each other, and return their reports.
 * @param {File[]} files
 */
async function drawRecords(files) {
  const reports = await call("records", Object.fromEntries(files.entries()));
  const articles = reports.map(({ sections, ...report }, index) => {
    const { name } = /** @type {File} */ (files[index]); // The core returns one report for each file.
    const headline = report.ok ? "its hashes and rules hold." : "it fails a check.";
    return element(
      "article",
      {
        class: `cx-report ${report.ok ? "cx-ok" : "cx-not-ok"}`,
        "data-records": report.type,
        "data-ok": String(report.ok),
      },
      element("p", { class: "cx-eyebrow" }, "OACS records, which no signature covers"),
      element("h2", {}, `${name}: ${headline}`),
      drawFindings(report.findings),
      sections.map(drawSection),
      drawSaveButton(name, report),
    );
  });
  return element("div", {}, articles);
}

/** Show a button for each policy file in use, which stops using it. */
function showPolicyFiles() {
  const buttons = POLICY_LABELS.flatMap(([role, label]) =>
    policyFiles[role].map((file) =>
      button(`Stop using the ${label} ${file.name}`, () => {
        policyFiles[role] = policyFiles[role].filter((other) => other !== file);
        checkOpenFiles();
      }),
    ),
  );
  requireElement("#policy", HTMLElement).replaceChildren(...buttons);
}

/** Check all the open files again, and return once the artifacts among them are verified. */
async function checkOpenFiles() {
  showPolicyFiles();
  results.replaceChildren();
  const verifications = artifactFiles.map(showArtifact);
  if (recordFiles.length > 0) {
    showWork(results.appendChild(element("div")), () => drawRecords(recordFiles));
  }
  await Promise.all(verifications);
}

/**
 * Sort files by what they are for, and check them. Artifacts and records replace those that were
 * open. Policy files that come alone are applied to the files that are already open.
 * Policy files that come together all count, and replace the earlier ones of their role.
 * @param {() => File[] | Promise<File[]>} getFiles It may download them, and its error is shown.
 */
function openFiles(getFiles) {
  results.replaceChildren();
  lastOpenFinished = showWork(results.appendChild(element("div")), async () => {
    const files = await getFiles();
    const roles = await Promise.all(files.map((artifact) => call("role", { artifact })));
    /** @param {(typeof roles)[number]} role */
    const filesWithRole = (role) => files.filter((_, index) => roles[index] === role);
    for (const [role] of POLICY_LABELS) {
      if (roles.includes(role)) policyFiles[role] = filesWithRole(role);
    }
    if (roles.includes("artifact") || roles.includes("records")) {
      artifactFiles = filesWithRole("artifact");
      recordFiles = filesWithRole("records");
    }
    await checkOpenFiles();
    return "";
  });
}

function openPickedFiles() {
  const files = [...(fileInput.files ?? [])];
  fileInput.value = ""; // Otherwise, picking the same file after editing it would fire no event.
  if (files.length > 0) openFiles(() => files);
}

fileInput.addEventListener("change", openPickedFiles);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  const files = [...(event.dataTransfer?.files ?? [])];
  openFiles(() => files);
});
for (const exampleButton of findElements("[data-example]", HTMLButtonElement)) {
  const { example = "" } = exampleButton.dataset;
  exampleButton.disabled = false;
  exampleButton.addEventListener("click", () => openFiles(async () => [await fetchFile(example)]));
}
const requested = requestedArtifact("open");
if (requested) openFiles(async () => [await fetchFile(requested)]);
openPickedFiles(); // The visitor may have picked files before this script loaded.
await showWork(
  requireElement("#runtime", HTMLElement),
  () => start().then(() => "The verifier is ready."),
  "Loading the verifier",
);
await lastOpenFinished; // The offline copy is a large download, which would delay the first report.
enableOfflineUse();
