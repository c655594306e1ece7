import copy
import json
import re
from dataclasses import replace

import base58
import pytest

import cartex
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.findings import Refused
from cartex.core.level import rating, status
from cartex.core.level.check import check_level
from cartex.core.level.issue import Outcomes, issue
from cartex.core.level.proof import find_signing_key, with_proof
from cartex.core.parsing import jsontext
from cartex.core.signing.dsse import claims_in
from cartex.core.trust.policy import TrustPolicy
from cartex.system.context import device_context, ed25519_verify
from support import made
from support.levels import ISSUER, outcomes
from support.outside import real_artifacts

WHEN, URL, KEY = "2026-06-01T00:00:00Z", "https://verifier.example.com/status/1", made.OTHER_KEY
CLEAR = bytes(status.MIN_LIST_BYTES)


def listing(bits=CLEAR, key=KEY, **changes):
    return with_proof(status.status_list(URL, ISSUER, bits, 10, WHEN) | changes, key, WHEN)


def trust(key=KEY, **changes):
    return TrustPolicy.parse(
        made.trust_registry(key, **{"publisherId": "com.example.verifier"} | changes)
    ).registry


@pytest.fixture(scope="module")
def subject(cartridge):
    return cartex.verify(cartridge)


@pytest.fixture(scope="module")
def credential(subject):
    return issue(
        Outcomes.read(outcomes(subject.digest)),
        subject,
        ISSUER,
        status.RevocationBit(URL, 9),
        KEY,
        WHEN,
    )


def judged(credential, subject, **policy):
    defaults = {"registry": trust(), "status_lists": (listing(),)}
    return check_level(
        credential, subject, device_context(TrustPolicy(**defaults | policy), made.WHEN)
    )


def result(**changes):
    return lambda c: c["credentialSubject"]["result"][0].update(
        {f"acx:{k}": v for k, v in changes.items()}
    )


SIGNED_FAULTS = {
    "another ROM": (result(cartridgeRomDigest="sha256:" + "0" * 64), "not for this one"),
    "sigma": (result(ratingSigma=1.5), "below 1.5"),
    "negative sigma": (result(ratingSigma=-1), "below 1.5"),
    "no number": (result(ratingMu="NaN"), "lacks mu"),
    "games": (result(gamesPlayed=29), "needs 30"),
    "level": (result(acxLevel=99), "earn level"),
    "tier": (result(careerTier="legend"), "earn level"),
    "self": (lambda c: c["credentialSubject"].update(id=ISSUER), "is its subject"),
    "evidence": (lambda c: c["evidence"][3].update({"acx:digestMultibase": "sha256:0"}), "digest"),
    "no evidence": (lambda c: c.update(evidence=[]), "no evidence"),
    "no status": (lambda c: c.pop("credentialStatus"), "revocation list"),
    "expired": (lambda c: c.update(validUntil="2026-01-01T00:00:00Z"), "expired"),
}


@pytest.mark.parametrize(("change", "reason"), SIGNED_FAULTS.values(), ids=SIGNED_FAULTS)
def test_even_the_issuer_cannot_sign_its_way_past_a_rule(credential, subject, change, reason):
    change(changed := copy.deepcopy(credential))
    level = judged(with_proof(changed, KEY, WHEN), subject)
    assert (level.state, reason in " ".join(level.reasons)) == ("invalid", True)
    assert "proof" in " ".join(judged(changed, subject).reasons)


@pytest.mark.parametrize(
    ("policy", "state"),
    [
        ({}, "proven"),
        ({"registry": None, "issuer_keys": (KEY.public,)}, "proven"),
        ({"registry": None}, "unresolved"),
        ({"registry": trust(publisherId="com.other")}, "unresolved"),
        ({"issuers": frozenset()}, "unresolved"),
        ({"registry": trust(made.THIRD_KEY)}, "invalid"),
        ({"registry": trust(status="revoked", revocationReason="key-compromise")}, "invalid"),
        ({"registry": trust(status="expired")}, "unresolved"),
        ({"status_lists": ()}, "unresolved"),
        ({"status_lists": (listing(key=made.THIRD_KEY),)}, "unresolved"),
        ({"status_lists": (listing(id=f"{URL}0"),)}, "unresolved"),
        ({"status_lists": (listing(validUntil="2026-01-01T00:00:00Z"),)}, "unresolved"),
        ({"status_lists": (listing(b"\xff\xbf" + CLEAR),)}, "proven"),
        ({"status_lists": (listing(), listing(b"\0\x40" + CLEAR))}, "revoked"),
        ({"status_lists": (listing(bytes(5 << 20)),)}, "invalid"),
    ],
)
def test_the_policy_decides(credential, subject, policy, state):
    assert judged(credential, subject, **policy).state == state


MALFORMED_PROOF_VALUES = {
    "empty": lambda value: "",
    "no prefix": lambda value: value[1:],
    "another prefix": lambda value: "u" + value[1:],
    "trailing space": lambda value: value + " ",
    "trailing line end": lambda value: value + "\n",
    "extra zero byte": lambda value: "z1" + value[1:],
    "too short": lambda value: value[:-2],
    "not base58": lambda value: value[:-1] + "0",
    "not ASCII": lambda value: value[:-1] + "é",
    "lone surrogate": lambda value: value[:-1] + "\ud800",
}


def with_proof_value(credential, value):
    return credential | {"proof": credential["proof"] | {"proofValue": value}}


@pytest.fixture(scope="module")
def short_signed_document():
    """A signature that starts with a zero byte, and is short enough to take one more character."""
    documents = (with_proof({"n": number}, KEY, WHEN) for number in range(100_000))
    return next(
        document
        for document in documents
        if re.fullmatch("z1.{,86}", document["proof"]["proofValue"])
    )


@pytest.mark.parametrize("change", MALFORMED_PROOF_VALUES.values(), ids=MALFORMED_PROOF_VALUES)
def test_a_signature_has_only_one_accepted_spelling(short_signed_document, change):
    document = short_signed_document
    assert find_signing_key(document, [KEY.public], ed25519_verify) == KEY.public
    changed = with_proof_value(document, change(document["proof"]["proofValue"]))
    assert find_signing_key(changed, [KEY.public], ed25519_verify) is None


def test_a_signature_of_the_greatest_length_is_accepted():
    documents = [with_proof({"n": number}, KEY, WHEN) for number in range(20)]
    longest = max(documents, key=lambda document: len(document["proof"]["proofValue"]))
    assert len(longest["proof"]["proofValue"]) == len(b"z" + base58.b58encode(b"\xff" * 64))
    assert find_signing_key(longest, [KEY.public], ed25519_verify) == KEY.public


def test_a_long_proof_value_is_refused_without_being_decoded(credential, subject, monkeypatch):
    decode = base58.b58decode

    def decode_only_short_text(text):
        assert len(text) <= 88, "Decoding takes quadratic time."
        return decode(text)

    monkeypatch.setattr(base58, "b58decode", decode_only_short_text)
    assert judged(with_proof_value(credential, "z" * 5_000_000), subject).state == "invalid"


def test_nobody_rates_their_own(credential, subject):
    assert judged(credential, replace(subject, keyid=KEY.public.keyid)).state == "invalid"
    assert judged(credential, replace(subject, publisher="com.example")).state == "invalid"
    for issuer, key, tasks in (
        (ISSUER, made.KEY, 80),
        ("did:web:ci.example.org", KEY, 80),
        (ISSUER, KEY, 25),
    ):
        with pytest.raises(Refused, match=r"other than the publisher's|needs 30"):
            issue(
                Outcomes.read(outcomes(subject.digest, tasks)), subject, issuer, (URL, 0), key, WHEN
            )


@pytest.mark.parametrize("junk", [None, 1, "x", [], {}, [[]], 1e308])
def test_junk_anywhere_is_never_proven_and_never_a_crash(credential, subject, junk):
    for path in (
        (),
        ("credentialSubject",),
        ("credentialSubject", "result", 0),
        ("proof",),
        ("credentialStatus",),
    ):
        for key in jsontext.dig(credential, *path):
            changed = copy.deepcopy(credential)
            jsontext.dig(changed, *path)[key] = junk
            assert judged(changed, subject).state != "proven"


def test_real_levels_stay_unresolved_and_our_rating_agrees_with_theirs():
    for path in real_artifacts("*.acx"):
        (level,) = cartex.inspect(path.read_bytes()).levels
        assert (level.state, len(level.reasons)) == ("unresolved", 2)
        (credential,) = read_artifact(path.read_bytes()).credentials
        tasks = [claims_in(item["acx:dsseEnvelope"]) for item in credential["evidence"]]
        theirs = credential["credentialSubject"]["result"][0]
        ours = rating.rate((task["difficulty"], task["passed"]) for task in tasks)
        assert ours == pytest.approx((theirs["acx:ratingMu"], theirs["acx:ratingSigma"]), abs=0.002)
        assert json.dumps(level.to_json())
