// The only script of ours that a page loads directly. It imports search.js from this site, and the
// script that the page names in a `data-script` attribute.

// The theme, Material for MkDocs, treats a link whose rel is exactly "alternate" as a translation,
// and downloads its sitemap. A second word prevents that. Feed readers need the single word, so the
// second is added here and not in the HTML.
for (const link of document.querySelectorAll("link")) {
  if (link.rel === "alternate") link.relList.add("feed");
}

// A page that was opened from a file can't load modules, so it stays static.
if (location.protocol.startsWith("http") && document.currentScript instanceof HTMLScriptElement) {
  const scriptUrl = document.currentScript.src;
  document.documentElement.classList.add("cx-scripted");
  // The workbench, at verify/, always needs the Python runtime, so its download starts early.
  if (location.href.startsWith(new URL("../verify/", scriptUrl).href)) {
    import("./runtime.js").then(({ start }) => start()).catch(() => undefined); // workbench.js reports a failure.
  }
  // A search in the address starts its downloads now, and not after the theme's large script has run.
  const search = new URLSearchParams(location.search);
  if (search.get("q")) startSearch(search, scriptUrl).catch(() => undefined); // search/page.js reports a failure.
  addEventListener("DOMContentLoaded", () => {
    const pageScript = document.querySelector("[data-script]")?.getAttribute("data-script");
    import("./search.js");
    if (pageScript) import(`./${pageScript}.js`).catch(offerReload);
  });
}

/**
 * Say that the page's script didn't load. A browser remembers a failed import until a reload.
 * @param {unknown} error
 */
function offerReload(error) {
  const notice = Object.assign(document.createElement("p"), {
    className: "cx-notice",
    role: "alert",
  });
  const button = Object.assign(document.createElement("button"), { className: "cx-button" });
  button.append("Try again");
  button.addEventListener("click", () => location.reload());
  notice.append("This page's script could not be loaded. You may be offline. ", button);
  document.querySelector(".cx-page")?.prepend(notice);
  reportError(error);
}

/**
 * Download what the search page will need, and keep it for that page's script.
 * @param {URLSearchParams} search
 * @param {string} scriptUrl
 */
async function startSearch(search, scriptUrl) {
  // Without these links, the browser would learn of each script only from the one that imports it.
  const parts = [
    "index-files",
    "narrowing",
    "ranking",
    "matching",
    "query",
    "stem",
    "page",
    "cards",
  ];
  for (const name of ["site", ...parts.map((part) => `search/${part}`), "search", "dom"]) {
    const { href } = new URL(`${name}.js`, scriptUrl);
    document.head.append(
      Object.assign(document.createElement("link"), { rel: "modulepreload", href }),
    );
  }
  const { withIndex } = await import("./search/index-files.js");
  await withIndex(async (index) => {
    const { findResults, readPage } = await import("./search/narrowing.js");
    await readPage(index, search, (await findResults(index, search, "")).numbers);
  });
}
