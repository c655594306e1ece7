// Keeps the Studio's drafts in the browser's local storage. It makes no request.
//
// Each draft has its own key, so starting one never overwrites another, even in a second tab.

import { ROOT } from "../site.js";

/**
 * @typedef {object} StoredDraft
 * @property {string} key
 * @property {string} text
 * @property {string} name The name of the file that it is exported to.
 * @property {"untouched" | "edited" | "exported"} state
 * @property {number} changedAt In milliseconds since 1970.
 */

// Several Exchanges can share an origin, and so its storage. The 1 is the version of the format.
const PREFIX = `cartex.draft/1 ${ROOT.pathname} `;

/**
 * Return what `use` returns, or `undefined` if the storage is blocked, full or damaged.
 * @template Value
 * @param {() => Value} use
 */
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/**
 * Return a draft that is not stored yet.
 * @param {string} text
 * @returns {StoredDraft}
 */
export function newDraft(text) {
  const key = PREFIX + crypto.getRandomValues(new Uint32Array(2)).join("-");
  return { key, text, name: "draft.txt", state: "untouched", changedAt: Date.now() };
}

/**
 * Return the draft that is stored under `key`, if there is one.
 * @param {string} key
 * @returns {StoredDraft | undefined}
 */
export function readDraft(key) {
  const stored = attempt(() => JSON.parse(localStorage.getItem(key) ?? ""));
  return typeof stored?.text === "string" ? { ...stored, key } : undefined;
}

/** Return this site's drafts, the most recently changed first. */
export function listDrafts() {
  return (attempt(() => Object.keys(localStorage)) ?? [])
    .flatMap((key) => (key.startsWith(PREFIX) && readDraft(key)) || [])
    .sort((first, second) => second.changedAt - first.changedAt);
}

/** Return the draft that this tab had open, or else the most recent one. */
export function lastDraft() {
  return readDraft(attempt(() => sessionStorage.getItem(PREFIX)) ?? "") ?? listDrafts()[0];
}

/**
 * Store a draft as this tab's open one, and return whether the browser kept it.
 * @param {StoredDraft} draft
 */
export function storeDraft({ key, ...fields }) {
  const isStored = attempt(() => {
    localStorage.setItem(key, JSON.stringify(fields));
    sessionStorage.setItem(PREFIX, key);
    return true;
  });
  return isStored ?? false;
}

/** @param {StoredDraft} draft */
export function deleteDraft({ key }) {
  attempt(() => localStorage.removeItem(key));
}
