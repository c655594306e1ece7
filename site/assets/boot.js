// Material takes a link whose rel is just "alternate" for a translation, and downloads its sitemap.
// Feed readers want just that, so the second word is added here and not in the HTML.
document.querySelector("link[rel=alternate]")?.relList.add("feed");

// Starts the scripts. From a file: address modules can't load, so there the pages stay static.
if (location.protocol.startsWith("http")) {
  const here = document.currentScript.src;
  document.documentElement.classList.add("cx-scripted");
  // The workbench is sure to need the runtime, which can load while the page does.
  if (location.href.startsWith(new URL("../verify/", here).href)) {
    import(new URL("runtime.js", here)).then(({ start }) => start()).catch(() => undefined); // The workbench will report the failure.
  }
  addEventListener("DOMContentLoaded", () => {
    const own = document.querySelector("[data-script]")?.dataset.script;
    for (const name of own ? ["search", own] : ["search"]) import(new URL(`${name}.js`, here));
  });
}
