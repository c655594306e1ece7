import copy
import json
from dataclasses import replace

import pytest

import cartex
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.findings import Refused
from cartex.core.level import rating, status
from cartex.core.level.check import check_level
from cartex.core.level.issue import Outcomes, issue
from cartex.core.level.proof import secured
from cartex.core.parsing import jsontext
from cartex.core.signing.dsse import claims_in
from cartex.core.trust.policy import TrustPolicy
from cartex.system.context import device_context
from support import made
from support.levels import ISSUER, outcomes
from support.outside import real_artifacts

WHEN, URL, KEY = "2026-06-01T00:00:00Z", "https://verifier.example.com/status/1", made.OTHER_KEY
CLEAR = bytes(status.FEWEST_BYTES)


def listing(bits=CLEAR, key=KEY, **changes):
    return secured(status.status_list(URL, ISSUER, bits, 10, WHEN) | changes, key, WHEN)


def trust(key=KEY, **changes):
    return TrustPolicy.parse(
        made.trust_registry(key, **{"publisherId": "com.example.verifier"} | changes)
    ).registry


@pytest.fixture(scope="module")
def subject(cartridge):
    return cartex.verify(cartridge)


@pytest.fixture(scope="module")
def credential(subject):
    return issue(Outcomes.read(outcomes(subject.digest)), subject, ISSUER, (URL, 9), KEY, WHEN)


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
    level = judged(secured(changed, KEY, WHEN), subject)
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
