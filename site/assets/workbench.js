// The workbench: any files in, the core's reports out. Nothing leaves the page.

import { button, debounced, element, save } from "./dom.js";
import { drawFindings, drawReport, drawSection, drawSnippet, showWork } from "./report.js";
import { call, start } from "./runtime.js";
import { fetchFile, keepOffline, requestedArtifact } from "./site.js";
import { drawVerdicts } from "./verdicts.js";

const input = document.querySelector("input[type=file]");
const results = document.querySelector("#results");
const policy = {}; // The trust registry and the demanded key, which outlast the files they came with.
let artifacts = [];
let records = [];
let opening; // Settles once the artifacts last opened have their verdicts.

const saveButton = (name, report) =>
  button("Save the report", () => save(`${name}.report.json`, JSON.stringify(report, null, 2)));

function drawFinder(artifact) {
  const hits = element("ul", { class: "cx-findings", "aria-live": "polite" });
  const field = element("input", { type: "text", autocomplete: "off" });
  const find = async () => {
    const found = await call("find", { artifact }, { query: field.value });
    const items = found.map((hit) =>
      element("li", {}, element("code", {}, hit.file || hit.id), " ", drawSnippet(hit.pieces)),
    );
    hits.replaceChildren(
      ...(items.length > 0 || !field.value ? items : [element("li", {}, "Nothing matches.")]),
    );
  };
  field.addEventListener("input", debounced(find, 150));
  return element(
    "section",
    {},
    element("label", { class: "cx-field" }, "Find inside", field),
    hits,
  );
}

function drawBrowser(artifact, parts) {
  const entry = (name) => {
    const text = element("div");
    const read = async () =>
      element("pre", {}, element("code", {}, await call("part", { artifact }, { name })));
    const toggle = () => text.childElementCount === 0 && showWork(text, read);
    return element("details", { class: "cx-file", toggle }, element("summary", {}, name), text);
  };
  const files = parts.filter((name) => !name.startsWith("cartridge:"));
  return element("section", {}, element("h3", {}, "Browse the files"), files.map(entry));
}

async function drawDetails(artifact) {
  const { sections, diagram, parts, ...inspection } = await call("inspect", {
    artifact,
    ...policy,
  });
  const isRunnable = Object.keys(inspection.properties).length > 0;
  const checked =
    inspection.kind === "plan" && !inspection.contents && (await call("check", { artifact }));
  const drawn = ["Properties", ...(inspection.ok ? ["Files"] : [])];
  return element(
    "div",
    { class: "cx-details" },
    element("p", { class: "cx-actions" }, saveButton(artifact.name, inspection)),
    inspection.contents && [
      element("h3", {}, inspection.card.name),
      element("p", {}, inspection.card.description),
    ],
    checked && drawFindings(checked.findings),
    (diagram || isRunnable) && drawVerdicts(diagram, inspection.properties),
    inspection.ok && ["cartridge", "capsule"].includes(inspection.kind) && drawFinder(artifact),
    sections.filter(({ title }) => !drawn.includes(title)).map(drawSection),
    inspection.ok && parts.length > 0 && drawBrowser(artifact, parts),
  );
}

async function showArtifact(artifact) {
  const [verdict, details] = [element("div"), element("div")];
  results.append(verdict, details);
  let kind;
  await showWork(verdict, async () => {
    const report = await call("verify", { artifact, ...policy });
    kind = ["intact", "unsigned"].includes(report.integrity) && report.kind;
    return drawReport(artifact.name, report);
  });
  if (kind && details.isConnected) showWork(details, () => drawDetails(artifact), "Looking inside");
}

async function drawRecords(files) {
  const reports = await call("records", { ...files });
  const articles = reports.map(({ sections, ...report }, index) =>
    element(
      "article",
      {
        class: `cx-report ${report.ok ? "cx-ok" : "cx-not-ok"}`,
        "data-records": report.type,
        "data-ok": String(report.ok),
      },
      element("p", { class: "cx-eyebrow" }, "OACS records, which no signature covers"),
      element(
        "h2",
        {},
        `${files[index].name}: ${report.ok ? "its hashes and rules hold." : "it fails a check."}`,
      ),
      drawFindings(report.findings),
      sections.map(drawSection),
      element("p", { class: "cx-actions" }, saveButton(files[index].name, report)),
    ),
  );
  return element("div", {}, articles);
}

function refresh() {
  const labels = { trust: "trust registry", signer: "signer key", status: "status list" };
  const chip = ([role, file]) =>
    button(`Stop using the ${labels[role]} ${file.name}`, () => {
      delete policy[role];
      refresh();
    });
  document.querySelector("#policy").replaceChildren(...Object.entries(policy).map(chip));
  results.replaceChildren();
  const verdicts = artifacts.map(showArtifact);
  if (records.length > 0) showWork(results.appendChild(element("div")), () => drawRecords(records));
  return Promise.all(verdicts);
}

/** `getFiles` may have to download them. */
function open(getFiles) {
  results.replaceChildren();
  opening = showWork(results.appendChild(element("div")), async () => {
    const files = await getFiles();
    const roles = await Promise.all(files.map((artifact) => call("role", { artifact })));
    const having = (role) => files.filter((_, index) => roles[index] === role);
    for (const role of ["trust", "signer", "status"])
      for (const file of having(role)) policy[role] = file;
    if (roles.includes("artifact") || roles.includes("records"))
      [artifacts, records] = [having("artifact"), having("records")];
    await refresh();
    return "";
  });
}

function openPicked() {
  const files = [...input.files];
  input.value = ""; // So that picking the same file again, after an edit, counts.
  if (files.length > 0) open(() => files);
}

input.addEventListener("change", openPicked);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  const files = [...event.dataTransfer.files];
  open(() => files);
});
for (const example of document.querySelectorAll("[data-example]")) {
  example.disabled = false;
  example.addEventListener("click", () =>
    open(async () => [await fetchFile(example.dataset.example)]),
  );
}
const requested = requestedArtifact("open");
if (requested) open(async () => [await fetchFile(requested)]);
openPicked();
await showWork(
  document.querySelector("#runtime"),
  () => start().then(() => "The verifier is ready."),
  "Loading the verifier",
);
await opening; // The offline copy is a large download, which would hold up the first verdict.
keepOffline();
