// Looks up keys and documents in the files of the site's search index, which `layout.py` in the core
// describes. Each file is downloaded from this site when it is first needed, and is then kept.

import { fetchFile } from "../site.js";

/**
 * The weights that the core published with the index. `rarities` has the weight of a term, by the
 * least number of documents that have it.
 * @typedef {Record<"word" | "prefix" | "prefixOfKnownWord" | "typo" | "pair" | "identifier", number>
 *   & { rarities: [documents: number, rarity: number][] }} Weights
 */
/** @typedef {{ first: number, terms: [firstKey: string, name: string][], directories: string[] }} Segment */
/**
 * @typedef {object} TopFile
 * @property {number} count
 * @property {Segment[]} segments
 * @property {Record<string, number[]>} hidden
 * @property {string[]} filters
 * @property {string} stopWords
 * @property {Weights} weights
 */
/**
 * A release or a page of the manual. Only a release has a publisher, a version and a status.
 * @typedef {object} IndexedDocument
 * @property {string} id
 * @property {string} title
 * @property {{ kind: string, publisher?: string, version?: string, status?: string }} about
 * @property {[file: string, text: string][]} texts Its description, body, title and tags.
 */
/** @typedef {Map<number, number>} Postings Each document's number, with the key's impact in it. */
/** @typedef {{ key: string, first: number, entry: string[] }} Entry */

const ZERO = 35;
const IMPACT_LEVELS = 90;
const DIRECTORY_SIZE = 64;
const LAST_CHARACTER = "\uffff";

/** @type {Promise<IndexFiles> | undefined} */
let opened;

/**
 * Return what `work` makes of the site's index. If that fails, a new build may have replaced the
 * index since the page was opened, so it is tried once more with the index of now.
 * @template Result
 * @param {(index: IndexFiles) => Promise<Result>} work
 */
export async function withIndex(work) {
  try {
    opened ??= openIndex();
    return await work(await opened);
  } catch {
    opened = openIndex();
    return work(await opened);
  }
}

async function openIndex() {
  const root = await fetchFile("exchange.json", { cache: "no-cache" });
  const name = JSON.parse(await root.text()).search;
  return new IndexFiles(name, await download(name));
}

/** @param {string} name */
async function download(name) {
  const file = await fetchFile(`data/search/${name.slice(0, 2)}/${name}.json`);
  return JSON.parse(await file.text());
}

/**
 * Return the postings that are packed in one key's entries. The impact of a facet is 1.
 * @param {Entry[]} entries
 */
function unpack(entries) {
  /** @type {Postings} */
  const postings = new Map();
  for (const { first, entry } of entries) {
    const [gaps = "", impacts] = entry;
    let number = first;
    for (let position = 0; position < gaps.length; position++) {
      number += gaps.charCodeAt(position) - ZERO;
      postings.set(number, impacts ? (impacts.charCodeAt(position) - ZERO) / IMPACT_LEVELS : 1);
    }
  }
  return postings;
}

export class IndexFiles {
  /** @type {Map<string, ReturnType<typeof download>>} */
  #files = new Map();

  /**
   * @param {string} name The name of the top file.
   * @param {TopFile} top
   */
  constructor(name, top) {
    this.name = name;
    this.count = top.count;
    this.segments = top.segments;
    /** The documents that a plain query leaves out, by the facet that asks for them. */
    this.hidden = top.hidden;
    this.filterNames = top.filters;
    this.stopWords = new Set(top.stopWords.split(" "));
    this.weights = top.weights;
  }

  /**
   * Return the documents that have `key`.
   * @param {string} key
   */
  async postings(key) {
    return unpack(await this.#entries(key, key));
  }

  /**
   * Return the lists of words whose keys start with `prefix`. Each has its commonest word first.
   * @param {string} prefix
   */
  async wordLists(prefix) {
    const entries = await this.#entries(prefix, prefix + LAST_CHARACTER);
    return entries.map(({ entry: [words = ""] }) => words.split(" "));
  }

  /**
   * Return each value that the filter `name` can have, with the documents that pass it.
   * @param {string} name
   */
  async facets(name) {
    const prefix = `#${name}:`;
    /** @type {Map<string, Entry[]>} */
    const byValue = new Map();
    for (const entry of await this.#entries(prefix, prefix + LAST_CHARACTER)) {
      const value = entry.key.slice(prefix.length);
      byValue.set(value, [...(byValue.get(value) ?? []), entry]);
    }
    return [...byValue].map(([value, entries]) => ({ value, postings: unpack(entries) }));
  }

  /**
   * @param {number} number
   * @returns {Promise<IndexedDocument>}
   */
  async document(number) {
    const segment = this.segments.findLast(({ first }) => first <= number);
    const position = number - (segment?.first ?? 0);
    const directory = segment?.directories[Math.floor(position / DIRECTORY_SIZE)];
    if (!directory) throw new Error("The search index lacks one of its documents.");
    const { id, fields } = await this.#file(
      (await this.#file(directory))[position % DIRECTORY_SIZE],
    );
    const [title, description, tags, body, about] = fields;
    const texts = [["", description], ...body, ["", title], ["", tags.join(", ")]];
    return { id, title, about, texts };
  }

  /** @param {string} name */
  #file(name) {
    const content = this.#files.get(name) ?? download(name);
    this.#files.set(name, content);
    return content;
  }

  /**
   * Return the entries of all segments whose keys are in a range, which includes its ends.
   * @param {string} lowest
   * @param {string} highest
   * @returns {Promise<Entry[]>}
   */
  async #entries(lowest, highest) {
    const lookups = this.segments.flatMap(({ first, terms }) => {
      const start = terms.findLastIndex(([firstKey]) => firstKey <= lowest);
      const end = terms.findLastIndex(([firstKey]) => firstKey <= highest);
      return terms.slice(Math.max(0, start), end + 1).map(async ([, name]) =>
        Object.entries(await this.#file(name))
          .filter(([key]) => lowest <= key && key <= highest)
          .map(([key, entry]) => ({ key, first, entry })),
      );
    });
    return (await Promise.all(lookups)).flat();
  }
}
