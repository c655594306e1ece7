// The script of the Studio, the page for editing a draft of a workflow, a graph or a plan.
//
// The editor's text is the only copy of the draft. The form, the diagram and the verdicts are all
// drawn from it by the Python core, which runs in the browser. The script downloads examples from
// this site, and saves the draft to the visitor's downloads on request. It uploads and signs nothing.
// It also registers the service worker that keeps a copy of the page for offline use.

/** @import { EditListener } from "./form.js" */

import { createEditor } from "../runtime/editor.js";
import { debounced, element, findElements, requireElement, saveFile } from "./dom.js";
import { drawForm } from "./form.js";
import { drawFindings, showWork } from "./report.js";
import { call } from "./runtime.js";
import { enableOfflineUse, fetchFile, requestedArtifact } from "./site.js";
import { drawVerdicts } from "./verdicts.js";

const VIEWS = /** @type {const} */ (["form", "text"]);

/** @type {Set<string>} */
const expandedGroups = new Set();
/** @type {ReturnType<typeof createEditor> | undefined} */
let editor;
/** The draft's text when it was last opened or exported. */
let savedText = "";
/** Settles once every edit made in the form so far has reached the text. */
let editQueue = Promise.resolve();

/** @param {string} id */
const byId = (id) => requireElement(`#${id}`, HTMLElement);
const draftText = () => editor?.text ?? "";
const reviewDraft = () => call("review_draft", {}, { text: draftText() });
const hasUnsavedWork = () => draftText() !== savedText;

/** Check the draft, and show its findings, diagram and verdicts, and the commands that sign it. */
async function showReview() {
  const report = await reviewDraft();
  const headline = report.ok
    ? "Ready to sign. It is an unsigned draft until you do."
    : "Not ready yet.";
  const status = element(
    "p",
    { class: `cx-badge cx-${report.ok ? "pass" : "fail"}`, "data-draft-ok": String(report.ok) },
    headline,
  );
  byId("review").replaceChildren(
    element(
      "div",
      {},
      status,
      drawFindings(report.findings),
      drawVerdicts(report.diagram, report.properties),
    ),
  );
  byId("commands").textContent = report.commands;
}

/** Draw the form again from the draft's text. */
async function showForm() {
  const { value, shape } = await reviewDraft();
  const form =
    value && shape
      ? drawForm(value, await call("draft_schema", {}, { shape }), applyEdit, expandedGroups)
      : "The text can't be read as a draft. Correct it in the Text view first.";
  byId("form").replaceChildren(form);
}

/**
 * Apply an edit from the form to the text. Edits are queued, so that each starts from the text that
 * the one before it produced. If one fails, the form is drawn again to show what the text holds.
 * @type {EditListener}
 */
function applyEdit(path, change, needsRedraw) {
  editQueue = editQueue
    .then(async () => {
      const edited = await call("edit_draft", {}, { text: draftText(), path, change });
      if (editor) editor.text = edited;
      if (needsRedraw) await showForm();
    })
    .catch(showForm);
}

/** @param {"form" | "text"} chosen */
async function switchView(chosen) {
  for (const view of VIEWS) {
    byId(view).hidden = view !== chosen;
    byId(`as-${view}`).setAttribute("aria-pressed", String(view === chosen));
  }
  if (chosen === "form") await showForm();
}

/**
 * Download a file from this site, and make it the draft. Ask first if that would lose any work.
 * @param {string} path
 * @param {boolean} isRemix Whether the file is a signed artifact, of which the draft is to be a copy.
 */
function openDraft(path, isRemix) {
  if (hasUnsavedWork() && !confirm("Replace your draft? It has not been exported.")) return;
  const load = async () => {
    const artifact = await fetchFile(path);
    savedText = isRemix ? await call("remix_draft", { artifact }) : await artifact.text();
    editor?.destroy();
    editor = createEditor(byId("text"), savedText, debounced(showReview, 250));
    await Promise.all([showReview(), switchView("form")]);
    byId("workspace").hidden = false;
    enableOfflineUse();
    return isRemix ? "This draft is an unsigned copy. Its lineage field names the original." : "";
  };
  showWork(byId("progress"), load, "Loading the Studio");
}

for (const startButton of findElements("[data-start]", HTMLButtonElement)) {
  const { start = "", remix } = startButton.dataset;
  startButton.disabled = false;
  startButton.addEventListener("click", () => openDraft(start, remix !== undefined));
}
for (const view of VIEWS) byId(`as-${view}`).addEventListener("click", () => switchView(view));
byId("export").addEventListener("click", async () => {
  await editQueue;
  savedText = draftText();
  saveFile((await reviewDraft()).file_name, savedText);
});
addEventListener("beforeunload", (event) => {
  if (hasUnsavedWork()) event.preventDefault();
});
const requested = requestedArtifact("remix");
if (requested) openDraft(requested, true);
