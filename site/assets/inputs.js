// Turns the arguments of cartex.js into the files that the Python core takes. It downloads those
// that are given as addresses.

/** @import { PolicyFiles } from "../../wasm/types/bridge.js" */
/** @import { InspectOptions, Source } from "./cartex.js" */

import { fetchFile } from "./site.js";

/**
 * Return a file's content. A relative address is resolved against the page's own.
 * @param {Source} source
 * @returns {Promise<Blob>}
 */
export async function toBlob(source) {
  if (source instanceof Blob) return source;
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) return new Blob([source]);
  if (typeof source === "string" || source instanceof URL) {
    return fetchFile(new URL(source, document.baseURI).href, { cache: "no-cache" });
  }
  throw new TypeError("Expected a File, a Blob, bytes or an address.");
}

/**
 * Return the files in `options`, each under the name by which the core knows its role. Throw for an
 * unknown option, because ignoring a misspelt one would skip a check that the caller asked for.
 * @param {InspectOptions} options
 * @returns {Promise<PolicyFiles>}
 */
export async function policyFiles({
  trust = [],
  signers = [],
  status = [],
  policies = [],
  ...others
}) {
  const [unknown] = Object.keys(others);
  if (unknown) {
    throw new TypeError(`There is no option ${unknown}. Use trust, signers, status or policies.`);
  }
  const byRole = { trust, signer: signers, status, policy: policies };
  const files = Object.entries(byRole).flatMap(([role, sources]) =>
    sources.map(async (source, index) => {
      const blob = await toBlob(source);
      const name = blob instanceof File ? blob.name : `${role} ${index + 1}`;
      return [`${role}:${index}:${name}`, blob];
    }),
  );
  return Object.fromEntries(await Promise.all(files));
}

/**
 * Download the index files that the core says it lacks.
 * @param {Record<string, string>} paths The path of each file, by its name.
 * @param {URL} root The address of the Exchange.
 */
export async function fetchFiles(paths, root) {
  const downloads = Object.entries(paths).map(
    async ([name, path]) =>
      /** @type {const} */ ([name, await fetchFile(new URL(path, root).href)]),
  );
  return Object.fromEntries(await Promise.all(downloads));
}
