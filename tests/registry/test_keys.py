"""Test how a registry accepts, rotates, revokes and proves publishers' keys.

The DNS server and the token issuer are started by the tests, on the loopback address.
"""

import json
import shutil
import socketserver
import time
from contextlib import contextmanager

import dns.message
import dns.rcode
import dns.rrset
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from cartex.core.trust.registry import GITHUB_ISSUER
from support import made, variants
from support.web import Reply, running, scripted

KEYID, OTHER = made.KEY.public.keyid, made.OTHER_KEY.public.keyid
ISSUER_KEY, FORGER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


def listed(team):
    return {line["keyid"]: line for line in team.run("trust", "list", "--json").lines}


def label(team):
    """Return the last release's trust label, given only `trust-registry.json`."""
    trust = team.registry / "trust-registry.json"
    return team.cli("verify", "new", "--trust", trust, "--json", status=None).json["trust"]


def test_an_unproven_key_stays_out_of_the_acx_file_and_has_one_publisher(team):
    team.run("trust", "add", "key.pub", "--publisher", "org.example")
    assert not (team.registry / "trust-registry.json").exists()
    assert (
        "publisher-mismatch"
        in team.run("trust", "add", "key.pub", "--publisher", "com.b", status=1).err
    )
    assert "private key" in team.run("trust", "add", "key.pem", status=2).err


def test_a_compromise_withdraws_releases_voids_successors_and_can_be_published(team):
    team.run("trust", "add", "key.pub", "--publisher", "org.example")
    team.release()
    team.run("trust", "rotate", "other.pub")
    team.run("trust", "revoke", KEYID, "--reason", "superseded")
    assert listed(team)[OTHER]["rotatedFrom"] == KEYID
    revoked = team.run("trust", "revoke", KEYID, "--reason", "key-compromise", "--json").json
    assert revoked["withdrawn"] == ["org.example/review@1.0.0"]
    team.run("trust", "revoke", KEYID, "--reason", "retired")
    reasons = {keyid: entry["revocationReason"] for keyid, entry in listed(team).items()}
    assert reasons == {KEYID: "key-compromise", OTHER: "key-compromise"}
    assert "key-revoked" in team.run("trust", "add", "key.pub", status=1).err
    published = json.loads((team.build() / "data/keys/org.example.json").read_text())
    assert published["keys"][0]["status"] == "revoked"
    (team.registry / "status.json").unlink()
    assert "key-compromised" in team.run("build", status=1).err


def test_a_cartridge_that_carries_no_key_travels_with_the_exchanges_copy(team, cli, tmp_path):
    team.run("trust", "add", "key.pub", "--publisher", "org.example")
    keyless = variants.sql("UPDATE signatures SET public_key_pem = NULL")
    team.add(keyless(made.packed(made.skill(tmp_path / "work"))))
    cli("verify", out := team.build())
    cli("push", out, "--layout", "layout")
    cli("mirror", out, "copy")
    cli("install", "org.example/review", "--from", "copy", "--dir", "skills")
    shutil.rmtree(tmp_path / "skills")
    cli("install", "--offline")
    assert (tmp_path / "skills/review/SKILL.md").exists()
    revoked = team.run("trust", "revoke", KEYID, "--reason", "key-compromise", "--json").json
    assert revoked["withdrawn"] == ["org.example/review@1.0.0"]


def test_only_an_accepted_key_can_rotate(team):
    arguments = ("trust", "rotate", "third.pub", "--key", "other.pem", "--publisher", "org.example")
    assert "key-not-accepted" in team.run(*arguments, status=1).err


@contextmanager
def nameserver(records):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            query = dns.message.from_wire(self.request[0])
            reply, name = dns.message.make_response(query), query.question[0].name
            if values := records.get(str(name)):
                reply.answer.append(dns.rrset.from_text_list(name, 60, "IN", "TXT", values))
            else:
                reply.set_rcode(dns.rcode.NXDOMAIN)
            self.request[1].sendto(reply.to_wire(), self.client_address)

    with running(socketserver.UDPServer(("127.0.0.1", 0), Handler)) as server:
        yield f"127.0.0.1:{server.server_address[1]}"


def test_a_dns_record_proves_a_domain(cli, team):
    def record(publisher="org.example", key="key.pem"):
        return cli("trust", "record", "--publisher", publisher, "--key", key, "--json").json[
            "value"
        ]

    records, name = {}, "_acx-challenge.example.org."
    with nameserver(records) as address:
        prove = ("trust", "prove", "key.pub", "--publisher", "org.example", "--nameserver", address)
        assert "no TXT record" in team.run(*prove, status=1).err
        for wrong in (record(key="other.pem"), record("com.other"), record().partition("s=")[0]):
            records[name] = [f'"{wrong}"']
            assert "proof-failed" in team.run(*prove, status=1).err
        assert listed(team) == {}
        records[name] += [f'"{record()[:40]}" "{record()[40:]}"']
        team.run(*prove)
    team.release()
    assert label(team) == "trusted"
    team.run("trust", "revoke", KEYID, "--reason", "key-compromise")
    assert label(team) == "tampered"


def token(key=ISSUER_KEY, algorithm="RS256", **changes):
    claims = {"iss": GITHUB_ISSUER, "aud": KEYID, "exp": time.time() + 300, "event_name": "push"}
    claims |= {"sub": "repo:Example/skills:ref:refs/heads/main", "repository_owner": "Example"}
    return jwt.encode(claims | changes, key, algorithm, headers={"kid": "1"})


@pytest.fixture
def issuer():
    def answer(request):
        if request.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(ISSUER_KEY.public_key(), as_dict=True)
            return Reply(200, {"keys": [key | {"kid": "1"}]})
        if request.path == "/token" and request.headers["authorization"] == "Bearer job":
            return Reply(200, {"value": token(aud=request.query["audience"])})
        return Reply(200, {"jwks_uri": f"{server.url}keys"})

    with scripted(answer) as server:
        yield server.url


def prove(team, issuer, *more, **options):
    name = ("--publisher", "io.github.example")
    return team.run("trust", "prove", "key.pub", *name, "--issuer", issuer, *more, **options)


def test_a_workflows_token_proves_a_github_name(team, issuer, monkeypatch):
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"{issuer}token?version=2")
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")
    prove(team, issuer)
    team.release(publisher="io.github.example")
    assert label(team) == "trusted"
    assert "eyJ" not in (team.registry / "cartex-keys.json").read_text()


@pytest.mark.parametrize(
    "change",
    [
        {"aud": OTHER},
        {"aud": [KEYID, OTHER]},
        {"iss": "https://issuer.example"},
        {"exp": 1},
        {"sub": "repo:example-two/skills:ref:refs/heads/main"},
        {"repository_owner": "stranger"},
        {"repository": "stranger/skills"},
        {"event_name": "pull_request_target"},
        {"key": FORGER_KEY},
        {"key": None, "algorithm": "none"},
    ],
    ids=lambda change: "-".join(change),
)
def test_a_token_that_is_wrong_in_one_way_proves_nothing(team, issuer, change, tmp_path):
    made.write(tmp_path, {"bad": token(**change), "good": f"{token()}\r\n".encode("utf-16")})
    assert "proof-failed" in prove(team, issuer, "--token", "bad", status=1).err
    assert listed(team) == {}
    prove(team, issuer, "--token", "good")


@pytest.mark.parametrize("subject", ["repository_owner_id:7", "repo:example@7/skills@8:ref:main"])
def test_a_token_with_a_customised_subject_proves_its_repository(team, issuer, subject, tmp_path):
    made.write(tmp_path, {"token": token(sub=subject, repository="example/skills")})
    prove(team, issuer, "--token", "token")
    team.release(publisher="io.github.example")
    assert label(team) == "trusted"
    assert '"repo:example/skills"' in (team.registry / "trust-registry.json").read_text()
    assert subject in (team.registry / "cartex-keys.json").read_text()


def test_a_nameservers_port_must_exist(team, monkeypatch):
    monkeypatch.delattr("dns.resolver.Resolver.resolve")
    proof = ("trust", "prove", "key.pub", "--publisher", "org.example")
    assert "--nameserver" in team.run(*proof, "--nameserver", "127.0.0.1:99999", status=2).err


@pytest.mark.parametrize(
    ("reason", "code"), [("key-compromise", "key-compromised"), ("retired", "key-revoked")]
)
def test_a_source_signed_by_a_revoked_key_is_skipped_only_if_it_is_a_release(
    team, monkeypatch, reason, code
):
    def write_source(name):
        data = made.packed(made.skill(team.folder / "work", name))
        made.write(team.registry, {f"sources/{name}.acx": data})

    write_source("old")
    team.run("add")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")  # Revoke the key before it signed.
    team.run("trust", "revoke", "key.pub", "--publisher", "org.example", "--reason", reason)
    write_source("young")
    assert [
        (line["action"], [finding["code"] for finding in line["findings"]])
        for line in team.run("add", "--json", status=1).lines
    ] == [("skipped", [code]), ("refused", [code])]
