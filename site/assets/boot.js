// Starts the scripts. From a file: address modules can't load, so there the pages stay static.
if (location.protocol.startsWith("http")) {
  const here = document.currentScript.src;
  document.documentElement.classList.add("cx-scripted");
  addEventListener("DOMContentLoaded", () => {
    const own = document.querySelector("[data-script]")?.dataset.script;
    for (const name of own ? ["search", own] : ["search"]) import(new URL(`${name}.js`, here));
  });
}
