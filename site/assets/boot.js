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
  addEventListener("DOMContentLoaded", () => {
    const pageScript = document.querySelector("[data-script]")?.getAttribute("data-script");
    import("./search.js");
    if (pageScript) import(`./${pageScript}.js`);
  });
}
