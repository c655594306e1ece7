// Helpers that the site's scripts use to find and make HTML elements. They make no request.

/**
 * What an element can be given as content. Lists are flattened, and `false`, `null`, `undefined`
 * and the empty string are skipped, so that a caller can write `condition && child`.
 * @typedef {Node | string | false | null | undefined | Content[]} Content
 */

/**
 * An element's attributes. A function is a listener for the event of that name, `true` sets an
 * empty attribute, and `false`, `null` and `undefined` set none.
 * @typedef {Record<string, string | number | boolean | null | undefined | (() => unknown)>} Attributes
 */

/**
 * Make an element. Strings become text nodes, so nothing that a publisher wrote is read as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, String(value));
  }
  append(node, children);
  return node;
}

/**
 * @param {Element} parent
 * @param {Content} content
 */
function append(parent, content) {
  if (Array.isArray(content)) for (const child of content) append(parent, child);
  else if (content) parent.append(content);
}

/**
 * Make a button that calls `click`.
 * @param {string} label
 * @param {() => unknown} click
 * @param {Attributes} attributes
 */
export function button(label, click, attributes = {}) {
  return element("button", { type: "button", class: "cx-button", click, ...attributes }, label);
}

/**
 * Return the page's elements that match `selector` and are instances of `type`.
 * @template {Element} Type
 * @param {string} selector
 * @param {new () => Type} type
 */
export function findElements(selector, type) {
  const nodes = [...document.querySelectorAll(selector)];
  return nodes.flatMap((node) => (node instanceof type ? [node] : []));
}

/**
 * Return the first such element. Throw if the page's template has none.
 * @template {Element} Type
 * @param {string} selector
 * @param {new () => Type} type
 */
export function requireElement(selector, type) {
  const [first] = findElements(selector, type);
  if (!first) throw new Error(`This page has no ${type.name} that matches ${selector}.`);
  return first;
}

/**
 * Have the browser save `text` in the visitor's downloads.
 * @param {string} name
 * @param {string} text
 */
export function saveFile(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/**
 * Return a function that calls `work` once it has not itself been called for `delayMs`.
 * @param {() => unknown} work
 * @param {number} delayMs
 */
export function debounced(work, delayMs) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, delayMs);
  };
}
