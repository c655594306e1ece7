// Draws the card of one search result, with an excerpt in which the matched words are marked. It
// makes no request.

import { element } from "../dom.js";
import { ROOT } from "../site.js";
import { camelCaseParts, needsCore, termOf, withoutAccents } from "./query.js";

/** @import { IndexedDocument } from "./index-files.js" */
/** @typedef {[start: number, end: number]} Span */

const EXCERPT_LENGTH = 220;
const CONTEXT_BEFORE = 50;
const WORD = /[\p{L}\p{M}\p{N}]+(?:\+\+|#)?/gu;
const HEADING_OR_BOLD = /^#{1,6} |\*\*/gm;

/**
 * Return the card for a release or a page of the manual.
 * @param {IndexedDocument} found
 * @param {string[]} terms The terms that the query matched.
 * @param {Set<string>} stopWords
 */
export function drawCard({ id, title, about, texts }, terms, stopWords) {
  const { kind, publisher, version, status } = about;
  const segments =
    publisher && version
      ? ["artifacts", kind, publisher, id, version, "index.html"]
      : id.split("/");
  const { href } = new URL(segments.map(encodeURIComponent).join("/"), ROOT);
  const { file, excerpt } = excerptOf(texts, (text) => matchesIn(text, terms, stopWords));
  return element(
    "li",
    { class: "cx-card", "data-hit": id },
    element("span", { class: `cx-kind cx-kind-${kind}` }, kind),
    status && status !== "active" && element("span", { class: "cx-badge cx-warning" }, status),
    element("h2", {}, element("a", { href }, title)),
    publisher && element("p", { class: "cx-coordinate" }, `${publisher}/${id}@${version}`),
    element("p", {}, excerpt),
    file && element("p", { class: "cx-coordinate" }, file),
  );
}

/**
 * Return the text around the first match, or else the start of the first text.
 * @param {IndexedDocument["texts"]} texts
 * @param {(text: string) => Generator<Span>} findMatches
 */
function excerptOf(texts, findMatches) {
  for (const [file, text] of texts) {
    const [match] = findMatches(text);
    if (match) return { file, excerpt: mark(cut(text, match[0]), findMatches) };
  }
  const [file = "", text = ""] = texts.find(([, each]) => each.trim()) ?? [];
  return { file, excerpt: cut(text, 0) };
}

/**
 * Return the whole words around `position` on one line, with "…" where the text was cut.
 * @param {string} text
 * @param {number} position
 */
function cut(text, position) {
  const start = position < EXCERPT_LENGTH - CONTEXT_BEFORE ? 0 : position - CONTEXT_BEFORE;
  let excerpt = text.slice(start, start + EXCERPT_LENGTH).replaceAll(HEADING_OR_BOLD, "");
  if (start > 0) excerpt = excerpt.replace(/^(?:\S{0,30}\s)?/, "…");
  if (start + EXCERPT_LENGTH < text.length) excerpt = excerpt.replace(/(?:\s\S{0,30})?$/, "…");
  return excerpt.replaceAll(/\s+/g, " ");
}

/**
 * @param {string} text
 * @param {(text: string) => Generator<Span>} findMatches
 */
function mark(text, findMatches) {
  const content = [];
  let done = 0;
  for (const [start, end] of findMatches(text)) {
    if (end <= done) continue;
    content.push(
      text.slice(done, start),
      element("mark", {}, text.slice(Math.max(start, done), end)),
    );
    done = end;
  }
  return [...content, text.slice(done)];
}

/**
 * Yield the places in `text` that have one of `terms`, in order.
 * @param {string} text
 * @param {string[]} terms
 * @param {Set<string>} stopWords
 * @returns {Generator<Span>}
 */
function* matchesIn(text, terms, stopWords) {
  if (terms.length === 0) return;
  // Stemming is slow, so a word is stemmed only if its first letter begins some term.
  const initials = new Set(terms.map((term) => term[0]));
  /** @param {string} word */
  const isMatch = (word) => {
    const folded = withoutAccents(word).toLowerCase();
    return initials.has(folded[0]) && terms.includes(termOf(folded, stopWords));
  };
  // Only the Python core can stem words that have letters beyond a to z, so such terms are marked
  // where they appear literally.
  const literalTerms = terms.filter(needsCore);
  for (const { 0: word, index } of text.matchAll(WORD)) {
    let start = index;
    for (const part of isMatch(word) ? [word] : camelCaseParts(word)) {
      if (isMatch(part)) yield [start, start + part.length];
      start += part.length;
    }
    for (const term of literalTerms) {
      const offset = word.toLowerCase().indexOf(term);
      if (offset >= 0) yield [index + offset, index + offset + term.length];
    }
  }
}
