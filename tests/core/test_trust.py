from datetime import UTC, datetime

import pytest

import cartex
from cartex.core.signing.keys import is_weak_point
from support import made
from support.made import PROOF
from support.made import trust_registry as registry

NOW = datetime(2026, 9, 1, tzinfo=UTC)  # The artifacts are signed on 1 June.


def revoked(at, reason="retired"):
    return registry(status="revoked", revokedAt=at, revocationReason=reason)


SCENARIOS = {
    "listed": (registry(), True, "trusted", None),
    "unknown": (registry(made.OTHER_KEY), True, "portable", "signer-unknown"),
    "rotated, in the overlap": (
        registry(rotatedTo=made.OTHER_KEY.public.keyid),
        True,
        "trusted",
        None,
    ),
    "expired since": (registry(notAfter="2026-07-01T00:00:00Z"), True, "portable", "key-expired"),
    "marked expired": (registry(status="expired"), True, "portable", "key-expired"),
    "signed too early": (
        registry(notBefore="2026-07-01T00:00:00Z"),
        True,
        "portable",
        "key-outside-validity",
    ),
    "signed too late": (
        registry(notAfter="2026-05-01T00:00:00Z"),
        True,
        "portable",
        "key-outside-validity",
    ),
    "retired after signing": (revoked("2026-07-01T00:00:00Z"), True, "portable", "key-retired"),
    "revoked before signing": (revoked("2026-05-01T00:00:00Z"), False, "portable", "key-revoked"),
    "revoked before, in another zone": (
        revoked("2026-06-01T05:00:00+09:00"),
        False,
        "portable",
        "key-revoked",
    ),
    "revoked with no date": (revoked(None), False, "portable", "key-revoked"),
    "compromised later": (
        revoked("2026-08-01T00:00:00Z", "key-compromise"),
        False,
        "tampered",
        "key-compromised",
    ),
    "another publisher's key": (
        registry(publisherId="com.other"),
        False,
        "tampered",
        "publisher-mismatch",
    ),
    "no proof": (registry(namespaceProof=None), True, "portable", "namespace-unproven"),
    "proof of another domain": (
        registry(namespaceProof=PROOF | {"txtRecord": "_acx-challenge.other.org"}),
        True,
        "portable",
        "namespace-unproven",
    ),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_signer_is_judged_apart_from_integrity(name, cartridge):
    trust, ok, label, code = SCENARIOS[name]
    for data in (cartridge, made.signed(made.workflow())):
        report = cartex.verify(data, trust=trust, now=NOW)
        assert (report.integrity, report.ok, report.trust) == ("intact", ok, label)
        assert [finding.code for finding in report.findings] == ([code] if code else [])
        assert cartex.verify(data, trust=trust, now=NOW, require_trusted=True).ok == (
            label == "trusted"
        )


@pytest.mark.parametrize(("owner", "label"), [("Example", "trusted"), ("example-two", "portable")])
def test_a_github_proof_binds_its_owner(owner, label):
    proof = {
        "method": "github-oidc",
        "oidcSubject": f"repo:{owner}/skills:ref:refs/heads/main",
        "oidcIssuer": "https://token.actions.githubusercontent.com",
        "verifiedAt": PROOF["verifiedAt"],
    }
    trust = registry(publisherId="io.github.example", namespaceProof=proof)
    data = made.signed(made.workflow(), publisher="io.github.example")
    assert cartex.verify(data, trust=trust, now=NOW).trust == label


def test_signer_demands_one_key(cartridge):
    assert cartex.verify(cartridge, signer=made.KEY.public.pem).ok
    report = cartex.verify(cartridge, signer=made.OTHER_KEY.public.pem)
    assert (report.ok, report.integrity) == (False, "intact")


def test_ones_own_trusted_key_is_local(cli, tmp_path, monkeypatch, cartridge):
    made.write(
        tmp_path,
        {
            "cartex/key.pub": made.KEY.public.pem,
            "c": cartridge,
            "t": registry(notAfter="2999-01-01T00:00:00Z"),
        },
    )
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert (
        cli("verify", "c", "--trust", "t", "--require", "trusted", "--json").json["trust"]
        == "local"
    )


@pytest.mark.parametrize(
    "broken",
    [
        b"{}",
        registry(keyid="ed25519:" + "0" * 64),
        registry(notAfter="soon"),
        registry(publicKeyPem=made.KEY.pem.decode()),
    ],
    ids=["empty", "keyid", "time", "private key"],
)
def test_a_broken_trust_registry_is_never_ignored(broken, cartridge):
    with pytest.raises(cartex.Refused):
        cartex.verify(cartridge, trust=broken)


def test_every_small_order_point_is_weak():
    """The y of each point whose order divides 8, found from the curve's equation."""
    p = 2**255 - 19
    d = -121665 * pow(121666, -1, p)

    def roots(square):
        root = pow(square, (p + 3) // 8, p)
        return {
            r % p
            for s in (root, root * pow(2, (p - 1) // 4, p))
            for r in (s, -s)
            if (r * r - square) % p == 0
        }

    # A point of order 8 doubles to y = 0, so x² = -y², and then d·y⁴ + 2y² - 1 = 0.
    order_8 = {y for r in roots(1 + d) for y in roots((r - 1) * pow(d, -1, p) % p)}
    assert len(order_8) == 2
    for y in (*order_8, 0, 1, p - 1, p, p + 1):
        for sign in (0, 1 << 255):
            assert is_weak_point((y | sign).to_bytes(32, "little"))
    assert not is_weak_point(made.KEY.public.raw)
