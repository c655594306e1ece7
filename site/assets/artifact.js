// The script of an artifact's page. Its "Verify in this browser" button downloads the artifact from
// this site and verifies it. It also puts the site's address into the page's install command, and
// opens the file that a link names.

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
  placeholder.closest("[data-needs-address]")?.removeAttribute("hidden");
}

// A link such as #file=review/SKILL.md&line=3 opens a file. Only then is the viewer downloaded.
async function openLinkedFile() {
  const link = new URLSearchParams(location.hash.slice(1));
  const path = link.get("file");
  if (path === null) return;
  const { openFile } = await import("./file-viewer.js");
  const release = { url: downloadLink.href, digest: verifyButton.dataset.digest ?? "" };
  await openFile(release, path, Math.max(0, Number.parseInt(link.get("line") ?? "", 10) || 0));
}

addEventListener("hashchange", openLinkedFile);
// A link to the address that the page already has changes no hash, but must still show its line.
addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a")?.href === location.href) openLinkedFile();
});
openLinkedFile();
