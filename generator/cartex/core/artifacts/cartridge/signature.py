"""Check a cartridge's signature against the content that the file really holds.

The signature is a DSSE envelope around a statement about the ROM, the signed part of a cartridge
(section 4.2 of the ACX specification). Whether the signer is trusted is decided elsewhere.
"""

from cartex.core.artifacts.cartridge import manifest
from cartex.core.artifacts.cartridge.database import Database
from cartex.core.artifacts.cartridge.rom import Rom
from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.signing import dsse
from cartex.core.signing.dsse import Signature, Tampered
from cartex.core.signing.keys import PublicKey
from cartex.core.trust.context import Context


class KeyMissing(Refused):
    """The cartridge carries no public key, and the caller knows no key with its keyid."""


def read_signature(database: Database, rom: Rom, context: Context) -> Signature | None:
    """Return the verified signature, or None if the cartridge is unsigned.

    Raise `Tampered` if the signature is invalid or is for other content, `KeyMissing` if there is
    no key to check it with, and `Refused` if the file holds several signatures.
    """
    has_key = "public_key_pem" in database.columns.get("signatures", ())
    columns = "sig_id, target, alg, manifest_hash, envelope, keyid"
    rows = database.rows("signatures", f"{columns}, {'public_key_pem' if has_key else 'NULL'}")
    if not rows:
        return None
    if len(rows) > 1:
        message = f"It holds {len(rows)} signatures, so readers could disagree on who signed it."
        raise Refused(error("envelope-invalid", message, "signatures"))
    name, target, algorithm, recorded_digest, envelope_text, keyid, pem = rows[0]
    where = f"signatures:{name}"
    if (target, algorithm) != ("rom-manifest", "ed25519") or not isinstance(envelope_text, str):
        message = "The row must hold an ed25519 envelope whose target is rom-manifest."
        raise Tampered(error("envelope-invalid", message, where))

    key = PublicKey.from_pem(pem, where) if pem else context.policy.key_for(keyid)
    if key is None:
        message = "The signature has no public key to check it with. Name the key with --signer."
        raise KeyMissing(error("key-missing", message, where))
    dsse.require_keyid(keyid, key, where)
    try:
        envelope = jsontext.parse_object(envelope_text, context.limits)
    except Refused as refusal:
        raise Tampered(*refusal.within(where).findings) from None
    signed = dsse.unseal(envelope, key, context.ed25519, where)

    predicate = signed.get("predicate")
    claims = predicate if isinstance(predicate, dict) else {}
    publisher = rom.all_meta.get("acx.publisher_id", claims.get("publisherId"))
    signed_at = claims.get("signedAt")
    expected = manifest.statement(rom.objects, rom.digest, rom.all_meta, publisher, signed_at)
    dsse.require_statement(signed, expected, where)
    if recorded_digest != rom.digest:
        message = f"The recorded hash is {quoted(recorded_digest)}, but the ROM gives {rom.digest}."
        raise Tampered(error("recorded-hash-mismatch", message, where))
    return dsse.checked_signature(key, publisher, signed_at, envelope, where)
