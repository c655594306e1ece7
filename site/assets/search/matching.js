// Finds the terms of the index that each word of a query may mean, as `matching.py` in the core
// does: the word itself, the words that it starts, or those one typo away. Every weight and impact
// was computed by the core when the site was built.

import { termOf } from "./query.js";

/** @import { IndexFiles, Postings } from "./index-files.js" */
/** @import { Query } from "./query.js" */
/**
 * A term that a word may mean. A document's score for it is `weight` times the term's impact.
 * @typedef {{ term: string, weight: number, postings: Postings }} Match
 */

const MAX_TERMS_PER_WORD = 8;
const MAX_TYPOS_PER_QUERY = 4;
const MAY_BE_TYPO = /^[a-z]{4,}$/;

/**
 * Return a list of matches for each distinct term of `query`, and for each pair of neighbours.
 * @param {IndexFiles} index
 * @param {Query} query
 */
export async function matchWords(index, query) {
  const { weights, stopWords } = index;
  const last = query.unfinishedWord ?? "";
  // These lookups run side by side, and the later ones mostly find their files downloaded.
  const [completions, pairs] = await Promise.all([
    last.length > 1 ? wordsStartingWith(index, last) : [],
    matchPairs(index, query),
    ...[...query.words.keys()].map((word) => index.postings(termOf(word, stopWords))),
  ]);
  const quoted = query.phrases.flatMap((phrase) => phrase.split(" "));
  let typosLeft = MAX_TYPOS_PER_QUERY;
  const alternatives = [];
  for (const [term, { word, times }] of await wordsByTerm(index, query)) {
    const isIndexed = (await index.postings(term)).size > 0;
    const terms = new Map(isIndexed ? [[term, weights.word]] : []);
    /** @type {(words: string[], weight: number) => void} */
    const addTerms = (words, weight) => {
      for (const other of words.map((each) => termOf(each, stopWords))) {
        if (other && terms.size < MAX_TERMS_PER_WORD && !terms.has(other)) terms.set(other, weight);
      }
    };
    if (word === last)
      addTerms(completions, isIndexed ? weights.prefixOfKnownWord : weights.prefix);
    if (terms.size === 0 && typosLeft > 0 && MAY_BE_TYPO.test(word) && !quoted.includes(word)) {
      typosLeft--;
      addTerms(await corrections(index, word), weights.typo);
    }
    alternatives.push({ times, terms });
  }
  const words = await Promise.all(
    alternatives.map(({ times, terms }) => weigh(index, times, terms)),
  );
  return [...words, ...pairs];
}

/**
 * @param {IndexFiles} index
 * @param {Query} query
 */
function matchPairs(index, { pairs }) {
  const matches = [...new Set(pairs)].map((pair) => {
    const times = pairs.filter((other) => other === pair).length;
    return weigh(index, times, new Map([[pair, index.weights.pair]]));
  });
  return Promise.all(matches);
}

/**
 * Merge the query's words that have the same term, and add up how often they appear.
 * @param {IndexFiles} index
 * @param {Query} query
 */
async function wordsByTerm(index, query) {
  const weighted = [...query.words];
  for (const [word, parts] of query.camelCaseParts) {
    if (parts.length > 1 && !(await index.postings(termOf(word, index.stopWords) || word)).size) {
      for (const part of parts) weighted.push([part.toLowerCase(), index.weights.identifier]);
    }
  }
  /** @type {Map<string, { word: string, times: number }>} */
  const byTerm = new Map();
  for (const [word, times] of weighted) {
    const isUnfinished = word === query.unfinishedWord;
    // A stop word that is the whole query is probably the start of a word.
    const term = termOf(word, index.stopWords) || (isUnfinished && query.words.size === 1 && word);
    if (!term) continue;
    const earlier = byTerm.get(term) ?? { word, times: 0 };
    byTerm.set(term, { word: isUnfinished ? word : earlier.word, times: earlier.times + times });
  }
  return byTerm;
}

/**
 * Return the matches for one word. All its terms get the rarity of the commonest.
 * @param {IndexFiles} index
 * @param {number} times How often the query has the word.
 * @param {Map<string, number>} terms Each term, with the weight of the way in which it matched.
 * @returns {Promise<Match[]>}
 */
async function weigh(index, times, terms) {
  const matches = await Promise.all(
    [...terms].map(async ([term, weight]) => ({
      term,
      weight,
      postings: await index.postings(term),
    })),
  );
  const documents = Math.max(0, ...matches.map(({ postings }) => postings.size));
  const [, rarity = 0] = index.weights.rarities.findLast(([least]) => least <= documents) ?? [];
  const wordWeight = ((2 * times) / (1 + times)) * rarity;
  return matches.map((match) => ({ ...match, weight: match.weight * wordWeight }));
}

/**
 * Return the indexed words that start with `prefix`, with the commoner ones first.
 * @param {IndexFiles} index
 * @param {string} prefix
 */
async function wordsStartingWith(index, prefix) {
  const lists = await index.wordLists(`^${prefix.slice(0, 3)}`);
  return lists
    .flatMap((words) => words.map((word, rank) => ({ word, rank, listLength: words.length })))
    .filter(({ word }) => word.startsWith(prefix))
    .sort((a, b) => a.rank - b.rank || b.listLength - a.listLength || (a.word < b.word ? -1 : 1))
    .map(({ word }) => word);
}

/**
 * Return the indexed words that are one edit away from `word`.
 * @param {IndexFiles} index
 * @param {string} word
 */
async function corrections(index, word) {
  /** @type {(position: number, length: number) => string} */
  const endKey = (position, length) => `$${word.at(position)}${String(length).padStart(2, "0")}`;
  const keys = [`^${word.slice(0, 3)}`, endKey(-2, word.length)];
  keys.push(...[-1, 0, 1].map((change) => endKey(-1, word.length + change)));
  const lists = await Promise.all(keys.map((key) => index.wordLists(key)));
  return lists.flat(2).filter((other) => isWithinOneEdit(word, other));
}

/**
 * Return whether two words differ by at most one letter, or by a swap of two neighbours.
 * @param {string} one
 * @param {string} other
 */
function isWithinOneEdit(one, other) {
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  const [a, b] = [one.slice(same), other.slice(same)];
  const isSwapped = a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2);
  return a.slice(1) === b.slice(1) || a.slice(1) === b || a === b.slice(1) || isSwapped;
}
