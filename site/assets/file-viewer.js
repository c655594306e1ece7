// The file viewer of a release's page. It downloads the release from this site, has the Python core
// verify it and read one file, and draws that file's lines with numbers and colours.
//
// All that a publisher wrote goes into text nodes, so none of it is read as HTML.

/** @import { FileView } from "../../wasm/types/bridge.js" */
/** @import { Token } from "../runtime/highlight.js" */

import { button, element, findElements, requireElement } from "./dom.js";
import { call, progressListeners } from "./runtime.js";
import { fetchFile } from "./site.js";

/**
 * The address of a release's file, and the digest that its content must have.
 * @typedef {{ url: string, digest: string }} Release
 */

const viewer = requireElement("#viewer", HTMLElement);
/** @type {File | undefined} */
let download;
/** @type {{ path: string, view: FileView } | undefined} */
let shown;
let lastRequest = 0;

/**
 * @param {string} path
 * @param {number} line
 */
const linkTo = (path, line) =>
  `#file=${encodeURIComponent(path).replaceAll("%2F", "/")}&line=${line}`;

/** @param {number} number */
const grouped = (number) => number.toLocaleString("en");

/**
 * Show a file, and move to one of its lines.
 * @param {Release} release
 * @param {string} path
 * @param {number} line It counts from 1, and 0 means the top of the file.
 */
export async function openFile(release, path, line) {
  const request = ++lastRequest;
  for (const link of findElements(".cx-files a", HTMLAnchorElement)) {
    const isOpen = new URLSearchParams(link.hash.slice(1)).get("file") === path;
    link.ariaCurrent = isOpen ? "true" : null;
  }
  if (shown?.path === path && holds(shown.view, line)) {
    return moveTo(line, viewer.contains(document.activeElement) ? "nearest" : "center");
  }

  const bar = element("progress", { max: 1, "aria-label": "Loading" });
  /** @param {number} fraction */
  const onProgress = (fraction) => bar.setAttribute("value", String(fraction));
  shown = undefined;
  viewer.hidden = false;
  viewer.replaceChildren(element("p", { role: "status" }, "Verifying and opening… ", bar));
  viewer.scrollIntoView({ block: "nearest" });
  progressListeners.add(onProgress);
  try {
    const [view, tokens] = await readFile(release, path, line);
    if (request !== lastRequest) return;
    shown = { path, view };
    viewer.replaceChildren(drawHeader(path, view), drawBody(path, view, tokens));
  } catch (error) {
    if (request !== lastRequest) return;
    download = undefined;
    const retry = button("Try again", () => openFile(release, path, line));
    const reason = error instanceof Error ? error.message : String(error);
    const message = [element("strong", {}, "The file can't be shown."), ` ${reason} `, retry];
    viewer.replaceChildren(element("p", { class: "cx-notice cx-not-ok", role: "alert" }, message));
  } finally {
    progressListeners.delete(onProgress);
  }
  moveTo(line, "center");
}

/**
 * @param {FileView} view
 * @param {number} line
 */
function holds({ first_line, lines }, line) {
  const index = Math.max(line, 1) - first_line;
  return index >= 0 && index < lines.length;
}

/**
 * Return the core's view of a file, and the tokens of its lines.
 * @param {Release} release
 * @param {string} path
 * @param {number} line
 * @returns {Promise<[FileView, Token[][]]>}
 */
async function readFile({ url, digest }, path, line) {
  // Without the highlighter, the file is still shown.
  const highlighter = import("../runtime/highlight.js").catch(() => undefined);
  download ??= await fetchFile(url, { cache: "no-cache" });
  const view = await call("view", { artifact: download }, { digest, path, line });
  const texts = view.lines.map((pieces) => pieces.filter((_, index) => index % 2 === 0).join(""));
  return [view, (await highlighter)?.highlight(path, texts) ?? []];
}

/**
 * Select a line and give it the keyboard's focus, or the viewer if there is no such line.
 * @param {number} line
 * @param {ScrollLogicalPosition} position Where in the window the line should be.
 */
function moveTo(line, position) {
  viewer.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const row = viewer.querySelector(`[data-line="${line}"]`);
  row?.setAttribute("aria-current", "location");
  (row?.querySelector("a") ?? viewer).focus({ preventScroll: true });
  (row ?? viewer).scrollIntoView({ block: row ? position : "start" });
}

/**
 * @param {string} path
 * @param {FileView} view
 */
function drawHeader(path, { binary, line_count, size }) {
  const lines = binary ? "" : `${grouped(line_count)} ${line_count === 1 ? "line" : "lines"}, `;
  return element(
    "header",
    {},
    element("h3", {}, path.replace(/^file:/, "")),
    element("span", { class: "cx-muted" }, `${lines}${grouped(size)} bytes`),
    element("a", { href: "#files" }, "All files"),
  );
}

/**
 * @param {string} path
 * @param {FileView} view
 * @param {Token[][]} tokens
 */
function drawBody(path, view, tokens) {
  const { binary, first_line: first, line_count: count, lines } = view;
  if (binary) {
    const digest = element("code", {}, view.sha256);
    const text = `This is a binary file. Going by its first bytes, it is ${binary}. Its SHA-256 is `;
    return element("p", {}, text, digest, ".");
  }
  if (count === 0) return element("p", {}, "This file is empty.");
  const last = first + lines.length - 1;
  const paging = () =>
    lines.length < count &&
    element(
      "p",
      { class: "cx-actions" },
      `This file is large. These are lines ${grouped(first)} to ${grouped(last)}.`,
      first > 1 && element("a", { href: linkTo(path, first - 1) }, "Earlier lines"),
      last < count && element("a", { href: linkTo(path, last + 1) }, "Later lines"),
    );
  const rows = lines.map((pieces, index) => {
    const number = first + index;
    // Only one number is a stop for the Tab key, or leaving the file would take hundreds of presses.
    const tabindex = index === 0 ? 0 : -1;
    const link = element("a", { href: linkTo(path, number), tabindex }, String(number));
    const cut = view.cut_lines.includes(number) && drawMark("The rest is too long to show");
    const text = element("td", {}, drawLine(pieces, tokens[index]), cut);
    return element("tr", { "data-line": number }, element("td", {}, link), text);
  });
  const table = element("table", { class: "cx-code" }, element("tbody", {}, rows));
  return element("div", {}, paging(), table, paging());
}

/** @param {string} text */
const drawMark = (text) => element("span", { class: "cx-hidden" }, text);

/**
 * Return a line's content. One with hidden characters shows those, and has no other colours.
 * @param {string[]} pieces Those at odd indexes describe hidden characters.
 * @param {Token[] | undefined} tokens
 */
function drawLine(pieces, tokens) {
  if (pieces.length > 1 || !tokens) {
    return pieces.map((piece, index) => (index % 2 ? drawMark(piece) : piece));
  }
  return tokens.map(({ text, kind }) => (kind ? element("span", { class: kind }, text) : text));
}

// On a line's number, the arrow keys select the line above or below, and put it in the address.
viewer.addEventListener("keydown", (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const row = event.target instanceof Element ? event.target.closest("tr") : null;
  if (!step || !row) return;
  const link = viewer.querySelector(`[data-line="${Number(row.dataset.line) + step}"] a`);
  if (!(link instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  location.replace(link.href);
});
