// The script of an artifact's page. Its "Verify in this browser" button downloads the artifact from
// this site and verifies it. It also puts the site's address into the page's install command.

import { verdict } from "./cartex.js";
import { findElements, requireElement } from "./dom.js";
import { drawReport, showWork } from "./report.js";
import { fetchFile, ROOT } from "./site.js";

const verifyButton = requireElement("#verify-download", HTMLButtonElement);
const downloadLink = requireElement("#download", HTMLAnchorElement);

/** Verify the download and draw the report. Throw if it is not the release that the page shows. */
async function verifyDownload() {
  const artifact = await fetchFile(downloadLink.href, { cache: "no-cache" });
  const answer = await verdict(artifact);
  const { report } = answer;
  const { digest, keyid } = verifyButton.dataset;
  if (report.ok && (report.digest !== digest || report.keyid !== keyid)) {
    throw new Error("The download is a signed artifact, but not the one that this page describes.");
  }
  return drawReport(downloadLink.download, report, answer);
}

verifyButton.disabled = false;
verifyButton.addEventListener("click", () => {
  const container = requireElement("#own-verdict", HTMLElement);
  showWork(container, verifyDownload);
  container.scrollIntoView({ block: "center" });
});

// A build that isn't told the site's address leaves a placeholder in the install command. The
// address is quoted for the shell if it needs to be.
const address = ROOT.href.replaceAll("'", "%27");
for (const placeholder of findElements("[data-exchange-url]", HTMLElement)) {
  placeholder.textContent = /^[\w:/.%-]+$/.test(address) ? address : `'${address}'`;
}
