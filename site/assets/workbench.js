// The script of the workbench, the page that verifies and inspects files that the visitor picks.
//
// It keeps track of the open files. The modules in workbench/ have cartex.js check them, in the
// browser, and draw the reports. No file is uploaded. It downloads examples from this site.

/** @import { PolicyRole } from "../../wasm/types/bridge.js" */

import { load } from "./cartex.js";
import { button, element, findElements, requireElement } from "./dom.js";
import { showWork } from "./report.js";
import { call } from "./runtime.js";
import { enableOfflineUse, fetchFile, requestedArtifact } from "./site.js";
import { checkFiles } from "./workbench/results.js";
import { drawResults } from "./workbench/views.js";

const READY = "The verifier is ready.";
/** @type {[PolicyRole, string][]} */
const POLICY_LABELS = [
  ["trust", "trust registry"],
  ["signer", "signer key"],
  ["status", "status list"],
  ["policy", "policy"],
];

const fileInput = requireElement("input[type=file]", HTMLInputElement);
const results = requireElement("#results", HTMLElement);
const runtimeStatus = requireElement("#runtime", HTMLElement);

/**
 * The open files, by role. Those that decide what is accepted stay in use when others are opened.
 * @type {Record<PolicyRole | "artifact" | "records", File[]>}
 */
const filesByRole = { trust: [], signer: [], status: [], policy: [], artifact: [], records: [] };
/** Settles once the files that were opened last have their verdicts. */
let lastOpenFinished = Promise.resolve();

/** Show a button for each file that decides what is accepted, which stops using it. */
function showPolicyFiles() {
  /** @type {HTMLElement[]} */
  const buttons = POLICY_LABELS.flatMap(([role, label]) =>
    filesByRole[role].map((file) =>
      button(`Stop using the ${label} ${file.name}`, () => {
        filesByRole[role] = filesByRole[role].filter((other) => other !== file);
        checkAgain();
      }),
    ),
  );
  const note = "A policy's rule on sources is skipped, because a dropped file has no source.";
  if (filesByRole.policy.length > 0) buttons.push(element("span", { class: "cx-muted" }, note));
  requireElement("#policy", HTMLElement).replaceChildren(...buttons);
}

/**
 * Return what a file is for. One that can't be read, such as a folder, counts as an artifact, so
 * that it gets a report of its own and doesn't stop the others.
 * @param {File} file
 */
async function roleOf(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    return "artifact";
  }
  return call("role", { artifact: file }, { name: file.name });
}

/**
 * Sort files by what they are for. Artifacts and records replace those that were open. Files of any
 * other role all count if they come together, and replace the earlier ones of that role.
 * @param {File[]} files
 */
async function sortFiles(files) {
  const roles = await Promise.all(files.map(roleOf));
  const replaced = new Set(roles);
  if (replaced.has("artifact") || replaced.has("records")) replaced.add("artifact").add("records");
  for (const role of replaced) filesByRole[role] = files.filter((_, i) => roles[i] === role);
}

/**
 * Add files to those that are open, and check them all.
 * @param {() => File[] | Promise<File[]>} getFiles It may download them, and its error is shown.
 */
function openFiles(getFiles) {
  const container = element("div");
  results.replaceChildren(container);
  lastOpenFinished = showWork(container, async () => {
    const [files] = await Promise.all([getFiles(), load()]);
    runtimeStatus.textContent = READY;
    // A download may end after the visitor has opened other files.
    if (!container.isConnected) return "";
    await sortFiles(files);
    showPolicyFiles();
    const { artifact, records, trust, signer, status, policy } = filesByRole;
    const options = { trust, signers: signer, status, policies: policy };
    const open = { artifacts: artifact, records, options };
    if (artifact.length + records.length === 0) return "Now add the files to check.";
    return drawResults(await checkFiles(open), open, checkAgain);
  }).then(() => {
    // On a phone, the results begin below the screen's edge.
    if (container.getBoundingClientRect().top > innerHeight * 0.8) results.scrollIntoView();
  });
}

/** Check the open files again. The button that asked for it goes away, so the results get the focus. */
function checkAgain() {
  openFiles(() => []);
  results.focus();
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
  if (files.length > 0) openFiles(() => files);
});
for (const exampleButton of findElements("[data-example]", HTMLButtonElement)) {
  const { example = "" } = exampleButton.dataset;
  exampleButton.disabled = false;
  exampleButton.addEventListener("click", () => openFiles(async () => [await fetchFile(example)]));
}
const requested = requestedArtifact("open");
if (requested) openFiles(async () => [await fetchFile(requested)]);
openPickedFiles(); // The visitor may have picked files before this script loaded.
await showWork(runtimeStatus, () => load().then(() => READY), "Loading the verifier");
await lastOpenFinished; // The offline copy is a large download, which would delay the first report.
enableOfflineUse();
