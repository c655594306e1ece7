"""Test that a compromised key takes its successors with it, and that a rotation needs consent."""

import itertools
import json
from pathlib import Path

import pytest

import cartex
from cartex.core.parsing import jsontext
from cartex.core.signing.rotation import Rotation
from cartex.registry.keyring import Keyring, rotation_path
from support import made

FIRST, SECOND, THIRD = (key.public.keyid for key in (made.KEY, made.OTHER_KEY, made.THIRD_KEY))
STOLEN = ("--reason", "key-compromise")


@pytest.fixture
def chain(team):
    """Three keys that succeed each other, which signed the versions 1, 2 and 3."""
    team.run("trust", "add", "key.pub", "--publisher", "org.example")
    team.run("trust", "rotate", "other.pub")
    team.run("trust", "rotate", "third.pub", "--key", "other.pem")
    for major, key in enumerate((made.KEY, made.OTHER_KEY, made.THIRD_KEY), 1):
        team.release(f"{major}.0.0", key=key)
    return team


def compromised(team):
    keys = team.run("trust", "list", "--json").lines
    return {key["keyid"] for key in keys if key.get("revocationReason") == "key-compromise"}


def published_statuses(team):
    shards = (json.loads(path.read_text()) for path in team.build().glob("data/catalog/*"))
    releases = (release for shard in shards for release in shard.get("releases", ()))
    return {release["version"]: release["lifecycle"]["status"] for release in releases}


def write_rotation_without_consent(team, old, new, publisher="org.example"):
    """Write a rotation as the first release of Cartex did, signed by the old key alone."""
    rotation = Rotation.sign(f"publisher:{publisher}", old, new.public, publisher, made.WHEN)
    made.write(team.registry, {rotation_path(rotation): jsontext.pretty(rotation.document)})
    return rotation


def record_compromise_of_first_key_alone(folder, name):
    """Leave a file of keys as the first release of Cartex did, which revoked no successor."""
    content = json.loads((folder / name).read_text())
    (first,) = (key for key in content["keys"] if key["keyid"] == FIRST)
    first |= {"status": "revoked", "revocationReason": "key-compromise"}
    made.write(folder, {name: content | {"keys": [first]}})


def test_a_compromise_reaches_the_end_of_the_chain(chain):
    revoked = chain.run("trust", "revoke", FIRST, *STOLEN, "--json").json
    assert revoked["revokedSuccessors"] == [SECOND, THIRD]
    assert len(revoked["withdrawn"]) == 3
    assert set(published_statuses(chain).values()) == {"withdrawn"}
    for path in (chain.registry / "rotations").iterdir():
        path.unlink()
    assert compromised(chain) == {FIRST, SECOND, THIRD}
    assert "key-revoked" in chain.run("trust", "add", "third.pub", status=1).err
    for flags in (["--activate"], ["--deprecate", "--reason", "It is merely old."]):
        refused = chain.run("status", "org.example/review@3.0.0", *flags, status=1)
        assert "key-compromised" in refused.err


def test_a_compromise_never_reaches_back(chain):
    chain.run("trust", "revoke", SECOND, *STOLEN)
    assert compromised(chain) == {SECOND, THIRD}
    assert published_statuses(chain)["1.0.0"] == "active"


@pytest.mark.parametrize(
    "order", list(itertools.permutations([(FIRST, "key-compromise"), (SECOND, "retired")]))
)
def test_retiring_a_successor_does_not_shield_it(chain, order):
    for keyid, reason in order:
        chain.run("trust", "revoke", keyid, "--reason", reason)
    assert compromised(chain) == {FIRST, SECOND, THIRD}


def test_a_successor_that_the_operator_accepted_stays_with_its_own(chain):
    chain.run("trust", "add", "other.pub")
    chain.run("trust", "revoke", SECOND, "--reason", "superseded")
    chain.run("trust", "revoke", FIRST, *STOLEN)
    assert compromised(chain) == {FIRST}
    assert published_statuses(chain) == {"1.0.0": "withdrawn", "2.0.0": "active", "3.0.0": "active"}


def test_a_key_with_an_honest_predecessor_too_stays_until_both_are_stolen(team):
    for name in ("key", "other"):
        team.run("trust", "add", f"{name}.pub", "--publisher", "org.example")
        team.run("trust", "rotate", "third.pub", "--key", f"{name}.pem")
    assert team.run("trust", "revoke", FIRST, *STOLEN, "--json").json["keptSuccessors"] == [THIRD]
    team.run("trust", "revoke", SECOND, *STOLEN)
    assert compromised(team) == {FIRST, SECOND, THIRD}


def test_a_rotation_that_arrives_after_the_revocation_is_distrusted_too(team):
    team.run("trust", "revoke", "key.pub", "--publisher", "org.example", *STOLEN)
    team.release(key=made.OTHER_KEY)
    write_rotation_without_consent(team, made.KEY, made.OTHER_KEY)
    assert published_statuses(team) == {"1.0.0": "withdrawn"}


def test_a_registry_that_an_earlier_release_revoked_in_is_corrected_without_a_write(chain):
    record_compromise_of_first_key_alone(chain.registry, "cartex-keys.json")
    chain.run("status", "org.example/review@1.0.0", "--withdraw", "--reason", "Its key was stolen.")
    statuses = json.loads((chain.registry / "status.json").read_text())
    made.write(chain.registry, {"status.json": statuses | {"entries": statuses["entries"][:1]}})
    before = made.snapshot(chain.registry)
    assert compromised(chain) == {FIRST, SECOND, THIRD}
    assert chain.run("status", "org.example/review@3.0.0", "--json").json["status"] == "withdrawn"
    assert set(published_statuses(chain).values()) == {"withdrawn"}
    assert made.snapshot(chain.registry) == before


def test_an_exchange_that_an_earlier_release_built_is_corrected_when_it_is_read(chain, cli):
    record_compromise_of_first_key_alone(chain.build(), "data/keys/org.example.json")
    report = cli("verify", "new", "--trust", chain.out / "data/keys/org.example.json", status=1)
    assert "key-compromised" in report.out


def test_a_rotation_needs_the_private_half_of_the_new_key(team):
    team.run("trust", "add", "key.pub", "--publisher", "org.example")
    Path("other.pem").rename("elsewhere.pem")
    assert "--new-key" in team.run("trust", "rotate", "other.pub", status=2).err
    rotate = ("trust", "rotate", "other.pub", "--new-key")
    assert "not the private half" in team.run(*rotate, "third.pem", status=2).err
    assert not (team.registry / "rotations").exists()
    path = Path(team.run(*rotate, "elsewhere.pem", "--json").json["path"])
    stored = json.loads(path.read_text())
    assert (stored["schemaVersion"], stored["integrity"]["keyid"]) == ("cartex.rotation/2", SECOND)
    published = json.loads((team.build() / "data/keys/org.example.json").read_text())
    assert published["rotations"] == [stored["rotation"]]


def test_only_the_new_key_can_consent(team):
    rotation = write_rotation_without_consent(team, made.KEY, made.OTHER_KEY)
    (fault,) = Keyring(team.registry).rotation_faults(rotation)
    assert fault.code == "rotation-without-consent"
    forged = rotation.with_consent(made.KEY, "org.example", made.WHEN)
    made.write(team.registry, {rotation_path(rotation): forged.consent})
    assert "rotation-without-consent" in team.run("build", status=1).err


def test_a_claim_without_consent_takes_nothing_from_the_keys_holder(team):
    team.release(key=made.OTHER_KEY)
    team.run("trust", "add", "third.pub", "--publisher", "com.stranger")
    write_rotation_without_consent(team, made.THIRD_KEY, made.OTHER_KEY, "com.stranger")
    assert published_statuses(team) == {"1.0.0": "active"}
    assert team.run("trust", "revoke", THIRD, *STOLEN, "--json").json["withdrawn"] == []
    assert published_statuses(team) == {"1.0.0": "active"}
    team.run("trust", "add", "other.pub", "--publisher", "org.example")
    assert compromised(team) == {THIRD}
    assert not json.loads((team.build() / "data/keys/com.stranger.json").read_text())["rotations"]


def test_trust_takes_every_file_of_keys_that_cartex_writes(chain, cli):
    accepted = made.write(chain.folder, {"accepted.json": made.trust_registry()}) / "accepted.json"
    chain.run("trust", "revoke", FIRST, *STOLEN)
    first = chain.registry / "cartridges/org.example/review/1.0.0/cartridge.acx"
    for path in (chain.registry / "cartex-keys.json", chain.build() / "data/keys/org.example.json"):
        assert "key-compromised" in cli("verify", "new", "--trust", path, status=1).out
        for files in itertools.permutations([path, accepted]):
            cli("verify", first, "--trust", files[0], "--trust", files[1], status=1)
            report = cartex.verify(first.read_bytes(), trust=[f.read_bytes() for f in files])
            assert [finding.code for finding in report.findings] == ["key-compromised"]
    cli("verify", first, "--trust", accepted)


def test_any_of_several_signers_is_accepted(team, cli):
    data = team.release()
    exchange = team.build()
    commands = [
        ("verify", "new"),
        ("inspect", "new"),
        ("source", "add", "team", exchange),
        ("install", "org.example/review", "--dir", "skills"),
    ]
    for command in commands:
        cli(*command, "--signer", "other.pub", "--signer", "third.pub", status=1)
        cli(*command, "--signer", "key.pub", "--signer", "other.pub")
        cli(*command, "--signer", "other.pub", "--signer", "key.pub")
    others = [made.OTHER_KEY.public.pem, made.THIRD_KEY.public.pem.encode()]
    for function in (cartex.verify, cartex.inspect):
        assert function(data, signer=[*others, made.KEY.public.pem]).ok
        assert not function(data, signer=others).ok
    with pytest.raises(cartex.Refused, match="empty"):
        cartex.verify(data, signer=[])
