// The curve arithmetic of Ed25519 signature checks, for the browser, where Python has no library for
// it. wasm/bridge.py computes the hash and calls `equationHolds`. This module does no I/O.

import { etc, Point } from "./noble-ed25519.js";

const ORDER = Point.CURVE().n;

/** @param {string} hex */
const littleEndian = (hex) => BigInt(`0x${etc.bytesToHex(etc.hexToBytes(hex).reverse())}`);

/**
 * Return whether a signature is valid: whether [S]B - [k]A equals R byte for byte (RFC 8032, 5.1.7).
 *
 * This is the equation that OpenSSL checks for the command line. The noble library's own `verify`
 * multiplies by the cofactor, even in its strict mode, so with it a signer could make a signature
 * that only the browser accepts.
 * @param {string} key The public key A, in hex.
 * @param {string} signature R followed by S, in hex.
 * @param {string} challenge The SHA-512 hash k of R, A and the message, in hex.
 */
export function equationHolds(key, signature, challenge) {
  const s = littleEndian(signature.slice(64));
  if (s >= ORDER) return false;
  let a;
  try {
    a = Point.fromBytes(etc.hexToBytes(key), false);
  } catch {
    return false; // The key is not a point on the curve.
  }
  const k = littleEndian(challenge) % ORDER;
  // This computes -([S](-B) + [k]A). To multiply B itself, noble would first build a table, which
  // takes far longer than one check.
  const r = Point.BASE.negate().multiplyUnsafe(s).add(a.multiplyUnsafe(k)).negate();
  return etc.bytesToHex(r.toBytes()) === signature.slice(0, 64);
}
