import { drawReport, showWork } from "./report.js";
import { call } from "./runtime.js";

const button = document.querySelector("#verify-download");
const link = document.querySelector("#download");

async function verifyDownload() {
  const response = await fetch(link.href);
  if (!response.ok) throw new Error(`The download failed with status ${response.status}.`);
  const report = await call("verify", { artifact: await response.blob() });
  if (
    report.ok &&
    (report.digest !== button.dataset.digest || report.keyid !== button.dataset.keyid)
  ) {
    throw new Error("The download is a signed artifact, but not the one that this page describes.");
  }
  return drawReport(link.download, report);
}

button.hidden = false;
button.addEventListener("click", () =>
  showWork(document.querySelector("#own-verdict"), verifyDownload),
);
