import { etc, Point } from "./noble-ed25519.js";

const ORDER = Point.CURVE().n;

const littleEndian = (hex) => BigInt(`0x${etc.bytesToHex(etc.hexToBytes(hex).reverse())}`);

/**
 * Whether [S]B - [k]A is R, byte for byte. All three arguments are hex.
 *
 * This is the equation that OpenSSL checks for the CLI. noble's own `verify` multiplies by the
 * cofactor, even when strict, so a signer could make a signature that only the browser accepts.
 */
export function equationHolds(key, signature, challenge) {
  const s = littleEndian(signature.slice(64));
  if (s >= ORDER) return false;
  let a;
  try {
    a = Point.fromBytes(etc.hexToBytes(key), false);
  } catch {
    return false; // Not a point on the curve.
  }
  const k = littleEndian(challenge) % ORDER;
  // For B itself, noble first builds a table, which takes far longer than one check.
  const r = Point.BASE.negate().multiplyUnsafe(s).add(a.multiplyUnsafe(k)).negate();
  return etc.bytesToHex(r.toBytes()) === signature.slice(0, 64);
}
