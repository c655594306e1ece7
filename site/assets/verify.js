import { element } from "./dom.js";
import { drawReport, showWork } from "./report.js";
import { call, start } from "./runtime.js";

const input = document.querySelector("input[type=file]");
const results = document.querySelector("#results");

function check(files) {
  results.replaceChildren();
  for (const file of files) {
    const place = results.appendChild(element("div"));
    showWork(place, async () => drawReport(file.name, await call("verify", { artifact: file })));
  }
}

input.addEventListener("change", () => check([...input.files]));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  check([...event.dataTransfer.files]);
});
if (input.files.length > 0) check([...input.files]);
showWork(document.querySelector("#runtime"), () => start().then(() => "The verifier is ready."));
