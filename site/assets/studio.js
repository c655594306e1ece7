// The Studio. The text is the draft; the form, the diagram and the verdicts all follow from it.

import { createEditor } from "../runtime/editor.js";
import { debounced, element, save } from "./dom.js";
import { drawForm } from "./form.js";
import { drawFindings, showWork } from "./report.js";
import { call } from "./runtime.js";
import { fetchFile, keepOffline, requestedArtifact } from "./site.js";
import { drawVerdicts } from "./verdicts.js";

const part = (id) => document.getElementById(id);
const draft = (action, options, files = {}) => call("draft", files, { action, ...options });
const review = () => draft("review", { text: editor.text });
const opened = new Set();
let editor;
let exported;
let edits = Promise.resolve();

async function showReview() {
  const report = await review();
  const headline = report.ok
    ? "Ready to sign. It is an unsigned draft until you do."
    : "Not ready yet.";
  const status = element(
    "p",
    { class: `cx-badge cx-${report.ok ? "pass" : "fail"}`, "data-draft-ok": String(report.ok) },
    headline,
  );
  part("review").replaceChildren(
    element(
      "div",
      {},
      status,
      drawFindings(report.findings),
      drawVerdicts(report.diagram, report.properties),
    ),
  );
  part("commands").textContent = report.commands;
}

async function showForm() {
  const { value, shape } = await review();
  const form = shape
    ? drawForm(value, await draft("schema", { shape }), edit, opened)
    : "Mend the text first: it can't be read.";
  part("form").replaceChildren(form);
}

/** Edits take turns, so that each starts from the text that the last one left. */
function edit(path, change, reshapes) {
  edits = edits
    .then(async () => {
      editor.text = await draft("edit", { text: editor.text, path, change });
      if (reshapes) await showForm();
    })
    .catch(showForm);
}

function showAs(mode) {
  for (const name of ["form", "text"]) {
    part(name).hidden = name !== mode;
    part(`as-${name}`).setAttribute("aria-pressed", name === mode);
  }
  return mode === "form" && showForm();
}

const hasUnsavedWork = () => editor && editor.text !== exported;

function begin(path, isRemix) {
  if (hasUnsavedWork() && !confirm("Replace your draft? It has not been exported.")) return;
  const load = async () => {
    const artifact = await fetchFile(path);
    exported = isRemix ? await draft("remix", {}, { artifact }) : await artifact.text();
    editor?.destroy();
    editor = createEditor(part("text"), exported, debounced(showReview, 250));
    await Promise.all([showReview(), showAs("form")]);
    part("desk").hidden = false;
    keepOffline();
    return isRemix
      ? "A remix: the signature is gone, and the parent is pinned in its lineage."
      : "";
  };
  showWork(part("progress"), load, "Loading the Studio");
}

for (const starter of document.querySelectorAll("[data-start]")) {
  starter.disabled = false;
  starter.addEventListener("click", () => begin(starter.dataset.start, "remix" in starter.dataset));
}
for (const mode of ["form", "text"])
  part(`as-${mode}`).addEventListener("click", () => showAs(mode));
part("export").addEventListener("click", async () => {
  await edits;
  exported = editor.text;
  save((await review()).file_name, exported);
});
addEventListener("beforeunload", (event) => hasUnsavedWork() && event.preventDefault());
const requested = requestedArtifact("remix");
if (requested) begin(requested, true);
