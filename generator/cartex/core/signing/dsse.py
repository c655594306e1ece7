"""Make and check DSSE envelopes, the signature format of all artifacts (ACX section 4.2).

DSSE (Dead Simple Signing Envelope) wraps a payload and a signature over it. Here the payload is an
in-toto statement: JSON that names a subject by its digest, and makes claims about it in a
predicate. The caller supplies the signer or the Ed25519 check, so this module does no I/O and never
sees a private key. In each function, `where` is the location to give in an error.
"""

import base64
from collections.abc import Iterator, Set
from typing import NamedTuple

from cartex.core.base import names
from cartex.core.base.digests import bare
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.messages import listing, quoted
from cartex.core.base.timestamps import parse_time
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.signing.keys import Ed25519Verify, PublicKey, Signer, is_weak_point

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class Tampered(Refused):
    """The signature and the content disagree."""


class Signature(NamedTuple):
    """A signature that was verified, with the publisher and time that the signer states."""

    key: PublicKey
    publisher: str
    signed_at: str
    envelope: JsonObject


def statement(name: str, digest: str, predicate_type: str, predicate: JsonObject) -> JsonObject:
    """Return an in-toto statement about the one subject that has this name and digest."""
    return {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": name, "digest": {"sha256": bare(digest)}}],
        "predicateType": predicate_type,
        "predicate": predicate,
    }


def signing_input(payload: bytes) -> bytes:
    """Return the bytes that are really signed, which DSSE calls pre-authentication encoding."""
    return b"DSSEv1 %d %s %d %s" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def seal(claims: JsonObject, signer: Signer) -> JsonObject:
    """Sign a statement, and return the envelope that holds it and its signature."""
    payload = jsontext.canonical(claims)
    signature = base64.b64encode(signer.sign(signing_input(payload))).decode()
    return {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": signer.public.keyid, "sig": signature}],
    }


def unseal(envelope: object, key: PublicKey, ed25519: Ed25519Verify, where: str) -> JsonObject:
    """Verify an envelope with `key`, and return the statement in it.

    Raise `Tampered` unless the envelope holds exactly one valid signature by that key, and no other
    fields. Raise `Refused` if what was signed is not a JSON object.
    """
    fields = require_exact_keys(envelope, {"payloadType", "payload", "signatures"}, where)
    signatures = fields["signatures"]
    if not isinstance(signatures, list) or len(signatures) != 1:
        message = "The envelope must hold exactly one signature."
        raise Tampered(error("envelope-invalid", message, where))
    entry = require_exact_keys(signatures[0], {"keyid", "sig"}, f"{where}.signatures[0]")
    if fields["payloadType"] != PAYLOAD_TYPE:
        message = f"The payload type is {quoted(fields['payloadType'])}, not {PAYLOAD_TYPE}."
        raise Tampered(error("envelope-invalid", message, where))
    require_keyid(entry["keyid"], key, f"{where}.signatures[0].keyid")
    payload = _from_base64(fields["payload"], f"{where}.payload")
    signature = _from_base64(entry["sig"], f"{where}.signatures[0].sig")
    if (
        len(signature) != 64
        or is_weak_point(signature[:32])
        or not ed25519(key.raw, signing_input(payload), signature)
    ):
        message = "The signature was not made by this key over this statement. Get a fresh copy."
        raise Tampered(error("signature-invalid", message, where))
    try:
        return jsontext.parse_object(payload)
    except Refused as refusal:
        raise refusal.within(f"{where}.payload") from None


def claims_in(envelope: JsonObject) -> JsonObject:
    """Return the statement in an envelope without checking it. Verify the envelope first."""
    return jsontext.parse_object(_from_base64(envelope["payload"], "payload"))


def require_keyid(recorded: object, key: PublicKey, where: str) -> None:
    """Raise `Tampered` unless the keyid that a file records is that of `key`."""
    if recorded != key.keyid:
        message = f"The recorded keyid is {quoted(recorded)}, but the key's own is {key.keyid}."
        raise Tampered(error("keyid-mismatch", message, where))


def require_exact_keys(value: object, keys: Set[str], where: str) -> JsonObject:
    """Return `value` if it is an object with exactly these keys, or raise `Tampered`.

    An extra key is refused because it would be content that no signature covers.
    """
    if not isinstance(value, dict):
        raise Tampered(error("envelope-invalid", "It must be a JSON object.", where))
    if missing := keys - value.keys():
        raise Tampered(error("envelope-invalid", f"It lacks {listing(sorted(missing))}.", where))
    if extra := value.keys() - keys:
        message = f"It holds {listing(map(quoted, sorted(extra)))}, which no signature covers."
        raise Tampered(error("envelope-invalid", message, where))
    return value


def require_statement(signed: JsonObject, expected: JsonObject, where: str) -> None:
    """Raise `Tampered` unless the signed statement says all that `expected` does.

    The signed predicate may have further fields.
    """
    if findings := list(_differences(signed, expected, where)):
        raise Tampered(*findings)


def _differences(signed: JsonObject, expected: JsonObject, where: str) -> Iterator[Finding]:
    """Yield an error for each way in which `signed` differs from `expected`."""
    subjects = signed.get("subject")
    if not isinstance(subjects, list) or len(subjects) != 1 or not isinstance(subjects[0], dict):
        yield error("statement-mismatch", "The statement must have exactly one subject.", where)
        return
    subject, expected_subject = subjects[0], expected["subject"][0]
    if not isinstance(digests := subject.get("digest"), dict):
        digests = {}
    if digests.get("sha256") != expected_subject["digest"]["sha256"]:
        message = (
            f"The signature is for digest {quoted(digests.get('sha256'))}, but the content hashes "
            f"to '{expected_subject['digest']['sha256']}'. It changed after signing: get a fresh copy."
        )
        yield error("digest-mismatch", message, where)
        return
    if not isinstance(predicate := signed.get("predicate"), dict):
        predicate = {}
    comparisons = [(key, signed.get(key), expected[key]) for key in ("_type", "predicateType")]
    comparisons.append(("subject name", subject.get("name"), expected_subject["name"]))
    comparisons += [
        (key, predicate.get(key), required) for key, required in expected["predicate"].items()
    ]
    for field, actual, required in comparisons:
        if not jsontext.same(actual, required):
            shown = "missing" if actual is None else quoted(actual)
            message = f"The statement's {field} is {shown}, where {quoted(required)} is required."
            yield error("statement-mismatch", message, where)


def _from_base64(value: object, where: str) -> bytes:
    """Decode standard or URL-safe base64, padded or not.

    Raise `Tampered` if there are other characters, or if the unused bits at the end are not zero.
    """
    if isinstance(value, str):
        text = value.replace("-", "+").replace("_", "/")
        padded = text if text.endswith("=") else text + "=" * (-len(text) % 4)
        try:
            data = base64.b64decode(padded, validate=True)
        except ValueError:
            pass
        else:
            if base64.b64encode(data).decode() == padded:
                return data
    raise Tampered(error("base64-invalid", "It is not clean base64. Get a fresh copy.", where))


def checked_signature(
    key: PublicKey, publisher: object, signed_at: object, envelope: JsonObject, where: str
) -> Signature:
    """Return the `Signature` for an envelope that was verified.

    The signer is free to choose the publisher and the time, so raise `Refused` if either is
    malformed.
    """
    findings = names.check_name(names.PUBLISHER, publisher, f"{where}.publisherId")
    if parse_time(signed_at) is None:
        message = f"The signing time {quoted(signed_at)} is not an RFC 3339 time."
        findings.append(error("statement-mismatch", message, f"{where}.signedAt"))
    if findings:
        raise Refused(*findings)
    return Signature(key, str(publisher), str(signed_at), envelope)
