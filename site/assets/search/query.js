// Splits a query into the words, phrases and filters to look up in the index. It makes no request.
//
// It follows `query.py` and `analysis.py` in the core, but only for the letters a to z with or
// without accents. The core itself answers any other query.

import { stem } from "./stem.js";

/** @import { IndexFiles } from "./index-files.js" */
/** @typedef {ReturnType<typeof parseQuery>} Query */

const CHUNK = /[a-z0-9]+(?:[._-][a-z0-9]+)*(?:(?:\+\+|#)(?!\w))?/gi;
const CAMEL_CASE_BOUNDARY = /(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})/;
const PHRASE = /["“„«]([^"“”„«»]*)["”“»]/g;
const AROUND_HOST = /^(?:[a-z]+:\/\/)?(?:\*\.)?|\.?(?::\d+)?(?:\/.*)?$/g;
const OTHER_LETTER = /(?!\p{ASCII})[\p{L}\p{M}\p{N}]/u;
const FILTERS_THAT_ADD_UP = ["tag", "has"];
const MAX_CHARACTERS = 10_000;
const MAX_WORD_LENGTH = 40;
const PASTED_TEXT_WORDS = 12;
const SENTENCE_STOP_WORDS = 2;

/** @param {string} text */
export function withoutAccents(text) {
  return text.normalize("NFKD").replaceAll(/[\u0300-\u036f]/g, "");
}

/**
 * Return whether `text` has letters that only the core can fold, split and stem.
 * @param {string} text
 */
export function needsCore(text) {
  return OTHER_LETTER.test(withoutAccents(text));
}

/**
 * Return the index's term for a word in lower case, or "" if it is a stop word or too long.
 * @param {string} word
 * @param {Set<string>} stopWords
 */
export function termOf(word, stopWords) {
  if (stopWords.has(word) || word.length > MAX_WORD_LENGTH) return "";
  return /^[a-z]{3,}$/.test(word) ? stem(word) : word;
}

/**
 * Return the words of `text` in lower case, with identifiers split at their punctuation.
 * @param {string} text
 */
export function plainWords(text) {
  return (text.toLowerCase().match(CHUNK) ?? []).flatMap((chunk) => chunk.split(/[._-]/));
}

/**
 * Return the parts of a word such as `parseConfig`, as they are written.
 * @param {string} word
 */
export function camelCaseParts(word) {
  return word.split(CAMEL_CASE_BOUNDARY);
}

/**
 * Return the text of a query without its filters, and the filters as groups of facets. A hit must
 * have one facet of every group.
 * @param {string} text
 * @param {string[]} names The names of the filters.
 */
export function splitFilters(text, names) {
  const filter = new RegExp(`(?<!\\S)(${names.join("|")}):(\\S+)`, "gi");
  /** @type {Map<string, string[]>} */
  const groups = new Map();
  for (const [, typedName = "", typedValue = ""] of text.matchAll(filter)) {
    const [name, value] = [typedName.toLowerCase(), typedValue.toLowerCase().replaceAll('"', "")];
    const facet = `${name}:${name === "host" ? value.replaceAll(AROUND_HOST, "") : value}`;
    const group = FILTERS_THAT_ADD_UP.includes(name) ? facet : name;
    groups.set(group, [...(groups.get(group) ?? []), facet]);
  }
  return { rest: text.replaceAll(filter, " "), filters: [...groups.values()] };
}

/**
 * Return the parts of a query. They are those of the core's class `Query`.
 * @param {string} text
 * @param {IndexFiles} index
 */
export function parseQuery(text, { filterNames, stopWords, weights }) {
  const { rest: typed, filters } = splitFilters(text.slice(0, MAX_CHARACTERS), filterNames);
  const rest = withoutAccents(typed);
  const chunks = rest.match(CHUNK) ?? [];
  /** @type {Map<string, number>} */
  const words = new Map();
  for (const chunk of chunks.map((each) => each.toLowerCase())) {
    const ofChunk = [chunk];
    if (chunk.includes("-")) ofChunk.push(...chunk.split("-"));
    for (const name of chunk.split("-")) if (/[._]/.test(name)) ofChunk.push(...name.split(/[._]/));
    const weight = ofChunk.length > 1 ? weights.identifier : 1;
    for (const word of ofChunk) words.set(word, (words.get(word) ?? 0) + weight);
  }
  const terms = plainWords(rest).flatMap((word) => termOf(word, stopWords) || []);
  const lastWord = chunks.at(-1)?.toLowerCase().split("-").at(-1);
  const plainChunks = chunks.filter((chunk) => /^[a-z0-9]+$/i.test(chunk));
  return {
    words,
    camelCaseParts: new Map(plainChunks.map((word) => [word.toLowerCase(), camelCaseParts(word)])),
    pairs: terms.slice(1).map((term, position) => `${terms[position]} ${term}`),
    unfinishedWord: /[a-z0-9]$/i.test(rest) ? lastWord : undefined,
    phrases: phrasesIn(rest, stopWords),
    filters,
    name: plainWords(rest).join(" "),
    isBlank: !rest.trim(),
  };
}

/**
 * Return the quoted phrases, unless they are part of a sentence or of pasted text.
 * @param {string} text
 * @param {Set<string>} stopWords
 */
function phrasesIn(text, stopWords) {
  const outside = text.replaceAll(PHRASE, " ").toLowerCase().match(CHUNK) ?? [];
  const isSentence = outside.filter((word) => stopWords.has(word)).length >= SENTENCE_STOP_WORDS;
  if (isSentence || outside.length >= PASTED_TEXT_WORDS) return [];
  return [...text.matchAll(PHRASE)].flatMap(([quoted]) => plainWords(quoted).join(" ") || []);
}
