import { drawReport, showWork } from "./report.js";
import { call } from "./runtime.js";
import { fetchFile, ROOT } from "./site.js";

const trigger = document.querySelector("#verify-download");
const link = document.querySelector("#download");

async function verifyDownload() {
  const report = await call("verify", {
    artifact: await fetchFile(link.href, { cache: "no-cache" }),
  });
  const { digest, keyid } = trigger.dataset;
  if (report.ok && (report.digest !== digest || report.keyid !== keyid)) {
    throw new Error("The download is a signed artifact, but not the one that this page describes.");
  }
  return drawReport(link.download, report);
}

trigger.disabled = false;
trigger.addEventListener("click", () => {
  const place = document.querySelector("#own-verdict");
  showWork(place, verifyDownload);
  place.scrollIntoView({ block: "center" });
});

// The build didn't know where it would be served, but the page does.
const address = ROOT.href.replaceAll("'", "%27");
for (const unknown of document.querySelectorAll("[data-exchange-url]")) {
  unknown.textContent = /^[\w:/.%-]+$/.test(address) ? address : `'${address}'`;
}
