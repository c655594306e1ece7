// Puts the documents that match a query in order, by adding up the scores that the index holds.
//
// The order is that of `SearchIndex.ranking` in the core, and a test compares the two. The Python
// runtime is loaded only for a query in another alphabet.

import { matchWords } from "./matching.js";
import { needsCore, parseQuery, plainWords, termOf, withoutAccents } from "./query.js";

/** @import { Ranking } from "../../../wasm/types/bridge.js" */
/** @import { IndexFiles } from "./index-files.js" */
/** @import { Match } from "./matching.js" */

const MAX_DOCUMENTS_READ_FOR_PHRASES = 500;
const MAX_NAME_LENGTH = 200;
/** Scores that are equal to six decimals are a tie, which the older document wins. */
const SCORE_SCALE = 1e6;

/**
 * Return the numbers of all the documents that match `text`, the best first, and the matched terms.
 * A blank text matches every document.
 * @param {IndexFiles} index
 * @param {string} text
 * @param {string[]} include The groups of documents to include that are left out by default.
 * @returns {Promise<Ranking>}
 */
export async function rank(index, text, include) {
  if (needsCore(text)) return (await import("./core.js")).rankInCore(index, text, include);
  const query = parseQuery(text, index);
  const [matchesByWord, named, passing] = await Promise.all([
    matchWords(index, query),
    index.postings(`=${query.name.slice(0, MAX_NAME_LENGTH)}`),
    Promise.all(
      query.filters.map((group) => Promise.all(group.map((facet) => index.postings(`#${facet}`)))),
    ),
  ]);
  const scores = addUp(matchesByWord);
  const asked = [...include, ...query.filters.flat()];
  const hidden = new Set(
    Object.entries(index.hidden).flatMap(([facet, all]) => (asked.includes(facet) ? [] : all)),
  );
  const matching = query.isBlank
    ? Array(index.count).keys()
    : new Set([...named.keys(), ...scores.keys()]);
  /** @param {number} number */
  const scoreOf = (number) => Math.round((scores.get(number) ?? 0) * SCORE_SCALE);
  const numbers = [...matching]
    .filter((n) => !hidden.has(n) && passing.every((group) => group.some((facet) => facet.has(n))))
    .sort(
      (a, b) => Number(named.has(b)) - Number(named.has(a)) || scoreOf(b) - scoreOf(a) || a - b,
    );
  return {
    numbers: query.phrases.length > 0 ? await withPhrases(index, numbers, query.phrases) : numbers,
    terms: matchesByWord.flat().map(({ term }) => term),
  };
}

/**
 * Return each document's score, which is the sum of its best match for each word.
 * @param {Match[][]} matchesByWord
 */
function addUp(matchesByWord) {
  /** @type {Map<number, number>} */
  const scores = new Map();
  for (const matches of matchesByWord) {
    /** @type {Map<number, number>} */
    const best = new Map();
    for (const { weight, postings } of matches) {
      for (const [number, impact] of postings) {
        best.set(number, Math.max(best.get(number) ?? 0, weight * impact));
      }
    }
    for (const [number, score] of best) scores.set(number, (scores.get(number) ?? 0) + score);
  }
  return scores;
}

/**
 * Return those of `numbers` whose documents have every phrase. The index doesn't record where a word
 * is, so the best of the documents that have all the words are downloaded and read.
 * @param {IndexFiles} index
 * @param {number[]} numbers
 * @param {string[]} phrases
 */
async function withPhrases(index, numbers, phrases) {
  const terms = plainWords(phrases.join(" ")).flatMap(
    (word) => termOf(word, index.stopWords) || [],
  );
  const required = await Promise.all(terms.map((term) => index.postings(term)));
  const candidates = numbers
    .filter((number) => required.every((postings) => postings.has(number)))
    .slice(0, MAX_DOCUMENTS_READ_FOR_PHRASES);
  const accepted = await Promise.all(
    candidates.map(async (number) => {
      const { texts } = await index.document(number);
      const plain = texts.map(([, text]) => ` ${plainWords(withoutAccents(text)).join(" ")} `);
      return phrases.every((phrase) => plain.some((text) => text.includes(` ${phrase} `)));
    }),
  );
  return candidates.filter((_, position) => accepted[position]);
}
