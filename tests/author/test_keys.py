"""Tests of signing with keys that OpenSSL and OpenSSH made, and through a real ssh-agent."""

import pickle
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.author import keys
from cartex.author.key_formats import KeyFile
from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.level.proof import CREDENTIAL_CONTEXT, find_signing_key, with_proof
from cartex.system import parallel
from cartex.system.context import ed25519_verify
from support import made
from support.outside import ROOT, program, run

PACK = ("pack", "review", "-o", "c.acx", "--publisher", "org.example", "--key")


@pytest.fixture(autouse=True)
def skill(tmp_path):
    made.skill(tmp_path)


@pytest.fixture
def agent(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        command = [program("ssh-agent"), "-D", "-a", f"{folder}/s"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            monkeypatch.setenv("SSH_AUTH_SOCK", f"{folder}/s")
            yield
            process.terminate()


def ssh_key(name="id", passphrase="", kind="ed25519"):
    run("ssh-keygen", "-q", "-a", 1, "-t", kind, "-N", passphrase, "-f", name)


def test_openssh_and_openssl_keys_sign(cli, monkeypatch):
    ssh_key()
    cli(*PACK, "id")
    cli("verify", "c.acx", "--signer", "id.pub")
    run("openssl", "genpkey", "-algorithm", "ed25519", "-out", "o.pem")
    run("openssl", "pkey", "-in", "o.pem", "-pubout", "-text", "-out", "o.pub")
    run("openssl", "pkey", "-in", "o.pem", "-outform", "DER", "-out", "o.der")
    run("openssl", "pkey", "-in", "o.pem", "-aes256", "-passout", "pass:horse", "-out", "o.enc")
    monkeypatch.setenv("CARTEX_KEY_PASSPHRASE", "horse")
    for name in ("o.der", "o.enc", "o.pem"):
        cli(*PACK, name)
        cli("verify", "c.acx", "--signer", "o.pub")


def test_a_passphrase_comes_from_the_environment_or_the_terminal(cli, monkeypatch):
    ssh_key(passphrase="horse")
    assert "CARTEX_KEY_PASSPHRASE" in cli(*PACK, "id", status=2).err
    monkeypatch.setenv("CARTEX_KEY_PASSPHRASE", "zebra")
    assert "passphrase for id is wrong" in cli(*PACK, "id", status=2).err
    monkeypatch.delenv("CARTEX_KEY_PASSPHRASE")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    answers = ["horse", "one", "another"]
    monkeypatch.setattr(keys, "getpass", lambda prompt: answers.pop(0))
    cli(*PACK, "id")
    assert "differ" in cli("keygen", "k.pem", "--passphrase", status=2).err
    assert not Path("k.pem").exists()


def test_keygen_encrypts_in_a_form_that_openssh_reads(cli, monkeypatch):
    assert "terminal" in cli("keygen", "k.pem", "--passphrase", status=2).err
    monkeypatch.setenv("CARTEX_KEY_PASSPHRASE", "horse")
    cli("keygen", "k.pem", "--passphrase")
    run("ssh-keygen", "-y", "-P", "", "-f", "k.pem", status=255)
    Path("ssh.pub").write_text(run("ssh-keygen", "-y", "-P", "horse", "-f", "k.pem").stdout)
    cli(*PACK, "k.pem")
    cli("verify", "c.acx", "--signer", "ssh.pub")


def test_the_agent_signs_for_a_public_or_an_encrypted_key(cli, agent):
    ssh_key()
    assert "ssh-add" in cli(*PACK, "id.pub", status=2).err
    run("ssh-add", "id")
    run("ssh-keygen", "-p", "-a", 1, "-N", "horse", "-f", "id")
    for name in ("id.pub", "id"):
        cli(*PACK, name)
        cli("verify", "c.acx", "--signer", "id.pub")
    signer = pickle.loads(pickle.dumps(keys.signing_key(Path("id.pub"), print)))
    assert ed25519_verify(signer.public.raw, b"x", signer.sign(b"x"))
    run("ssh-add", "-D")
    with pytest.raises(Unreachable, match="did not sign"):
        signer.sign(b"x")


def test_a_parallel_build_signs_through_the_agent(cli, agent, monkeypatch, tmp_path):
    ssh_key()
    run("ssh-add", "id")
    Path("id").unlink()
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(parallel, "MIN_COST_PER_WORKER", {"fork": 1, "spawn": 10**6})
    for name in ("one", "two", "three"):
        made.skill(tmp_path / "registry/sources", name)
    shutil.copy(ROOT / "registry/cartex.toml", "registry")
    cli("build", "--out", "site", "--key", "id.pub", "--publisher", "org.example")
    cli("verify", "site", *Path("registry").rglob("*.acx"), "--signer", "id.pub")
    assert len(list(Path("registry").rglob("*.acx"))) == 3


def test_a_refusal_names_what_the_file_is(cli, tmp_path):
    ssh_key("ecdsa", "horse", "ecdsa")
    run("openssl", "genpkey", "-algorithm", "ed448", "-out", "ed448")
    label = "ENCRYPTED SIGSTORE PRIVATE KEY"
    files = {
        "cosign": f"-----BEGIN {label}-----\ne30=\n-----END {label}-----\n",
        "cut": made.KEY.pem[:60],
        "public": made.KEY.public.pem,
        "fido": "sk-ssh-ed25519@openssh.com AAAA",
        "putty": "PuTTY-User-Key-File-3: ssh-ed25519",
    }
    made.write(tmp_path, files)
    reasons = {
        "ecdsa": "an ECDSA key",
        "ecdsa.pub": "an ECDSA key",
        "ed448": "but Ed448",
        "cosign": "Sigstore",
        "cut": "Copy the whole key",
        "public": "SSH_AUTH_SOCK is not set",
        "fido": "FIDO",
        "putty": "puttygen",
    }
    for name, reason in reasons.items():
        assert reason in cli(*PACK, name, status=2).err


def test_a_key_survives_editors_and_ci_settings():
    ssh_key()
    for text in (Path("id").read_text(), made.KEY.pem.decode()):
        forms = [text.replace("\n", end).encode() for end in ("\n", "\r\n", "\\n", " ")]
        forms += [text.encode("utf-16"), text.encode("utf-8-sig")]
        assert len({keys.load_key(form, "key").public for form in forms}) == 1


@given(st.integers(0, 120), st.integers(0, 8), st.binary(max_size=8))
def test_a_damaged_key_is_refused_without_a_traceback(start, length, inserted):
    damaged = made.KEY.pem[:start] + inserted + made.KEY.pem[start + length :]
    with suppress(UsageError):
        assert len(KeyFile.parse(damaged, "key").unlock().sign(b"")) == 64


def test_a_credential_proof_repeats_the_context():
    document = {"@context": [CREDENTIAL_CONTEXT], "issuer": "did:web:example.org"}
    signed = with_proof(document, made.KEY, "2026-06-01T00:00:00Z")
    assert signed["proof"]["@context"] == [CREDENTIAL_CONTEXT]
    assert find_signing_key(signed, [made.KEY.public], ed25519_verify) == made.KEY.public
