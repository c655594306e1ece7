// The script of the Studio, the page for editing a draft of a workflow, a graph or a plan.
//
// The editor holds the draft's text and the history of its edits. The form, the diagram and the
// verdicts are all drawn from that text by the Python core, which runs in the browser and also makes
// their edits. The script downloads examples from this site, keeps drafts in the browser's storage,
// and saves one to the visitor's downloads on request. It uploads and signs nothing. It also
// registers the service worker that keeps a copy of the page for offline use.

/** @import { DiagramChange, JsonPath } from "../../wasm/types/bridge.js" */
/** @import { EditListener } from "./form.js" */
/** @import { StoredDraft } from "./studio/storage.js" */
/** @typedef {typeof import("../../wasm/editor.js")} EditorModule */

import { debounced, findElements, requireElement, saveFile } from "./dom.js";
import { drawForm } from "./form.js";
import { showWork } from "./report.js";
import { call } from "./runtime.js";
import { enableOfflineUse, fetchFile, requestedArtifact } from "./site.js";
import { DiagramEditor } from "./studio/diagram.js";
import { drawDraftList } from "./studio/draft-list.js";
import { drawFailure, drawReview } from "./studio/review.js";
import { deleteDraft, lastDraft, newDraft, readDraft, storeDraft } from "./studio/storage.js";

const VIEWS = /** @type {const} */ (["form", "text"]);
const FORM_CONTROLS = "input, select, textarea, button, summary";

/** @type {Set<string>} */
const expandedGroups = new Set();
const diagram = new DiagramEditor(editDiagram, showFields);
/** @type {ReturnType<EditorModule["createEditor"]> | undefined} */
let editor;
/** @type {StoredDraft | undefined} */
let draft;
/** Whether the browser's storage holds the draft as it is now. */
let isStored = true;
/**
 * The text that the diagram and the verdicts were drawn from.
 * @type {string | undefined}
 */
let reviewedText;
/**
 * Settles once every edit made so far has reached the text.
 * @type {Promise<unknown>}
 */
let editQueue = Promise.resolve();
let failedLoads = 0;

/** @param {string} id */
const byId = (id) => requireElement(`#${id}`, HTMLElement);
const draftText = () => editor?.text ?? "";
const reviewSoon = debounced(() => showReview().catch(reportFailure), 250);

/**
 * Run `work` after the edits before it, so that it starts from the text that they produced.
 * @template Value
 * @param {() => Value | Promise<Value>} work
 */
function enqueue(work) {
  const result = editQueue.then(work);
  editQueue = result.catch(() => undefined);
  return result;
}

/**
 * Show progress while `work` runs, and then the note that it returns. If it fails, offer to retry.
 * @param {() => Promise<string>} work
 */
function load(work) {
  /** @param {unknown} error */
  const fail = (error) => {
    failedLoads++;
    return drawFailure(error, Boolean(draft), () => load(work));
  };
  showWork(byId("progress"), () => work().catch(fail), "Loading the Studio");
}

/**
 * Remove the verdicts, which may be out of date, and say that the runtime failed.
 * @param {unknown} error
 */
function reportFailure(error) {
  reviewedText = undefined;
  byId("review").replaceChildren();
  byId("progress").replaceChildren(
    drawFailure(error, Boolean(draft), () => load(() => redraw().then(() => ""))),
  );
}

/** Check the draft, and show its findings, diagram and verdicts, and the commands that sign it. */
async function showReview() {
  const text = draftText();
  if (text === reviewedText) return;
  const report = await call("review_draft", {}, { text });
  if (text !== draftText() || text === reviewedText) return; // Another call draws the newer text.
  reviewedText = text;
  byId("progress").querySelector("[role=alert]")?.remove();
  const hadFocus = document.activeElement?.closest(".cx-diagram");
  const review = drawReview(report, (id) => diagram.select(id), showLine);
  byId("review").replaceChildren(review);
  diagram.attach(review.querySelector("svg"), report);
  if (hadFocus) diagram.select();
  byId("commands").textContent = report.commands;
  if (report.shape && report.file_name !== draft?.name) updateDraft({ name: report.file_name });
}

/** Draw the form again from the draft's text, if it is in view. The focus keeps its position. */
async function showForm() {
  if (byId("form").hidden) return;
  const { value, shape } = await call("review_draft", {}, { text: draftText() });
  const form =
    value && shape
      ? drawForm(value, await call("draft_schema", {}, { shape }), editField, expandedGroups)
      : "The text can't be read as a draft. Correct it in the Text view first.";
  const controls = () => findElements(`#form :is(${FORM_CONTROLS})`, HTMLElement);
  const focused = controls().findIndex((control) => control.matches(":focus"));
  byId("form").replaceChildren(form);
  controls()[focused]?.focus();
}

const redraw = () => Promise.all([showReview(), showForm()]);

/**
 * Replace the text with the core's edit of it. Start again if the visitor typed in the meantime.
 * @template {{ text: string }} Edited
 * @param {(text: string) => Promise<Edited>} edit
 * @param {boolean} isTyping
 * @returns {Promise<Edited>}
 */
async function changeText(edit, isTyping) {
  const before = draftText();
  const edited = await edit(before);
  if (draftText() !== before) return changeText(edit, isTyping);
  editor?.replace(edited.text, isTyping);
  return edited;
}

/**
 * Apply an edit from the form. If it fails, the form is drawn again to show what the text holds.
 * @type {EditListener}
 */
function editField(path, change, needsRedraw) {
  /** @param {string} text */
  const edit = async (text) => ({ text: await call("edit_draft", {}, { text, path, change }) });
  enqueue(async () => {
    await changeText(edit, !needsRedraw);
    if (needsRedraw) await showForm();
  })
    .catch(showForm)
    .catch(reportFailure);
}

/**
 * Apply an edit from the diagram, and return the id of the node that it added, if any.
 * @param {DiagramChange} change
 */
function editDiagram(change) {
  return enqueue(async () => {
    const { added } = await changeText((text) => call("edit_diagram", {}, { text, change }), false);
    await redraw();
    return added;
  });
}

/** @param {"undo" | "redo"} direction */
function stepHistory(direction) {
  enqueue(async () => {
    if (editor?.[direction]()) await redraw();
  }).catch(reportFailure);
}

/** @param {"form" | "text"} chosen */
function switchView(chosen) {
  for (const view of VIEWS) {
    byId(view).hidden = view !== chosen;
    byId(`as-${view}`).setAttribute("aria-pressed", String(view === chosen));
  }
  byId("form").replaceChildren();
  return enqueue(showForm).catch(reportFailure);
}

/** @param {number} line */
function showLine(line) {
  switchView("text");
  editor?.goToLine(line);
  byId("text").scrollIntoView({ block: "nearest" });
}

/**
 * Open the form at the object that `path` leads to, and focus its first field.
 * @param {JsonPath} path
 */
async function showFields(path) {
  for (const index of path.keys()) expandedGroups.add(JSON.stringify(path.slice(0, index + 1)));
  await switchView("form");
  const groups = findElements("#form [data-path]", HTMLElement);
  groups
    .find(({ dataset }) => dataset.path === JSON.stringify(path))
    ?.querySelector("input")
    ?.focus();
}

/**
 * Change what is known about the open draft, and store it.
 * @param {Partial<StoredDraft>} fields
 */
function updateDraft(fields) {
  if (!draft) return;
  isStored = storeDraft(Object.assign(draft, fields));
  byId("not-stored").hidden = isStored;
  showDraftList();
}

function showDraftList() {
  const items = drawDraftList(draft?.key, (stored) => mayLeaveDraft() && reopen(stored), discard);
  byId("drafts").hidden = items.length === 0;
  byId("draft-list").replaceChildren(...items);
}

/**
 * Open a stored draft, as it is now. Another tab may have changed it since it was listed.
 * @param {StoredDraft} stored
 */
function reopen(stored) {
  openDraft(async () => readDraft(stored.key) ?? stored);
}

/** @param {StoredDraft} stored */
function discard(stored) {
  if (!confirm(`Delete ${stored.name} from this browser? This can't be undone.`)) return;
  deleteDraft(stored);
  if (stored.key === draft?.key) {
    draft = undefined;
    byId("workspace").hidden = true;
  }
  showDraftList();
}

/** Return whether another draft may be opened. Ask first if this one has edits that aren't exported. */
function mayLeaveDraft() {
  const fate = isStored ? "It stays under Your drafts." : "It will be lost.";
  return (
    draft?.state !== "edited" || confirm(`Leave this draft? It has not been exported. ${fate}`)
  );
}

/** Store the text after each change to it, and check it once the typing pauses. */
function onTextChange() {
  const text = draftText();
  if (text !== draft?.text) updateDraft({ text, state: "edited", changedAt: Date.now() });
  showHistoryButtons();
  reviewSoon();
}

function showHistoryButtons() {
  byId("undo").ariaDisabled = String(!editor?.canUndo());
  byId("redo").ariaDisabled = String(!editor?.canRedo());
}

/**
 * Put a draft in the editor, and check it. Its text can be edited even if the runtime fails to load.
 * @param {() => Promise<StoredDraft>} getDraft
 * @param {string} note What to tell the visitor once it is open.
 */
function openDraft(getDraft, note = "") {
  let isOpen = false;
  load(async () => {
    if (!isOpen) {
      // A browser remembers that an import failed, so each new attempt needs a new address.
      const address = `../runtime/editor.js${failedLoads ? `#${failedLoads}` : ""}`;
      /** @type {[EditorModule, StoredDraft]} */
      const [{ createEditor }, opened] = await Promise.all([import(address), getDraft()]);
      await editQueue;
      if (draft?.state === "untouched") deleteDraft(draft);
      editor?.destroy();
      editor = createEditor(byId("text"), opened.text, onTextChange);
      [draft, reviewedText, isOpen] = [opened, undefined, true];
      updateDraft({});
      showHistoryButtons();
      diagram.reset();
      byId("review").replaceChildren();
      switchView("text");
      byId("workspace").hidden = false;
      // Otherwise a reload would start a second remix.
      history.replaceState(null, "", location.pathname);
    }
    // The form needs the runtime, so the text shows first. It stays if the visitor starts to use it.
    let isInUse = false;
    byId("workspace").addEventListener("focusin", () => (isInUse = true), { once: true });
    await showReview();
    if (!isInUse) await switchView("form");
    enableOfflineUse();
    return note;
  });
}

/**
 * Download a file from this site, and start a draft from it.
 * @param {string} path
 * @param {boolean} isRemix Whether the file is a signed artifact, of which the draft is to be a copy.
 */
function startDraft(path, isRemix) {
  if (!mayLeaveDraft()) return;
  const getDraft = async () => {
    const artifact = await fetchFile(path);
    return newDraft(await (isRemix ? call("remix_draft", { artifact }) : artifact.text()));
  };
  openDraft(
    getDraft,
    isRemix ? "This draft is an unsigned copy. Its lineage field names the original." : "",
  );
}

/** Save the draft's text in the visitor's downloads, under the name that its commands use. */
async function exportDraft() {
  await editQueue;
  if (reviewedText !== undefined) await showReview().catch(reportFailure);
  if (draft) saveFile(draft.name, draft.text);
  updateDraft({ state: "exported" });
}

for (const startButton of findElements("[data-start]", HTMLButtonElement)) {
  const { start = "", remix } = startButton.dataset;
  startButton.disabled = false;
  startButton.addEventListener("click", () => startDraft(start, remix !== undefined));
}
for (const view of VIEWS) byId(`as-${view}`).addEventListener("click", () => switchView(view));
byId("undo").addEventListener("click", () => stepHistory("undo"));
byId("redo").addEventListener("click", () => stepHistory("redo"));
byId("export").addEventListener("click", exportDraft);
byId("workspace").addEventListener("keydown", (event) => {
  // The text editor handles these keys itself, and the box for a new node's name is not in the draft.
  const isHandled = event.defaultPrevented || event.target === byId("node-name");
  const key = event.key.toLowerCase();
  if (isHandled || !(event.ctrlKey || event.metaKey) || !["y", "z"].includes(key)) return;
  event.preventDefault();
  stepHistory(key === "y" || event.shiftKey ? "redo" : "undo");
});
// Follow another tab's edits of the same draft, so that neither tab overwrites the other's.
addEventListener("storage", ({ key }) => {
  const stored = isStored && key === draft?.key && readDraft(key);
  if (stored) draft = stored;
  if (stored && stored.text !== draftText()) {
    editor?.replace(stored.text);
    enqueue(showForm).catch(reportFailure);
  }
  // Another tab may have deleted the draft, which then exists only here until its next edit.
  if (draft && !readDraft(draft.key)) isStored = false;
  showDraftList();
});
addEventListener("beforeunload", (event) => {
  if (!isStored && draft?.state === "edited") event.preventDefault();
});

showDraftList();
const requested = requestedArtifact("remix");
const last = lastDraft();
if (requested) startDraft(requested, true);
else if (last) reopen(last);
