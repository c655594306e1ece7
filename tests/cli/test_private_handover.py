"""Text files in a capsule, and bundles that are encrypted to their recipients."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cartex
from cartex.core.artifacts.capsule.text_files import is_text_file, text_record
from support import made
from support.outside import run

NOTES = "# Café\n\nThe quokka migration is half done.\n"


@pytest.fixture
def bundle(cli, team, tmp_path):
    made.write(tmp_path, {"zebra.md": NOTES})
    options = ("-o", "c.json", "--publisher", made.PUBLISHER, "--json")
    return lambda *more, status=0: cli("capsule", "bundle", *more, *options, status=status)


@pytest.fixture
def render(cli):
    return lambda *more, status=0: cli("capsule", "render", "c.json", *more, status=status)


def payload():
    return json.loads(Path("c.json").read_text())["extensions"]["cartex.encrypted"]["age"]


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_reads_alike_however_it_was_saved(bundle, render, saved):
    Path("zebra.md").write_bytes(NOTES.replace("\n", "\r\n").encode(saved))
    made.write(Path(), {"links.md": "[a](b) first", "logo.md": "<p>Logo</p>", "TODO": "Rest."})
    bundle("zebra.md", "links.md", "logo.md", "TODO")
    shown = render().out
    assert "zebra.md\n  > # Café\n  > \n  > The quokka migration is half done.\n" in shown
    assert all(text in shown for text in ("[a](b) first", "<p>Logo</p>", "Rest."))


def test_text_joins_a_capsule_or_loose_memories(bundle, render):
    fact, other = made.memory("m1", "Named."), made.memory("m2", "Loose.")
    capsule = made.capsule(fact)
    made.write(Path(), {"k.json": capsule, "m.txt": json.dumps([fact, other])})
    bundle("k.json", "m.txt", "zebra.md")
    assert [text in render().out for text in ("Named.", "quokka", "Loose.")] == [True, True, False]
    bundle("m.txt", "zebra.md")
    assert "Loose." in render().out
    made.write(Path(), {"k.json": capsule | {"purpose": "Edited."}})
    assert "hash-mismatch" in bundle("k.json", "m.txt", "zebra.md", status=1).err


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"\x89PNG\0\0", "not-text"),
        (b"", "stand-in-file"),
        (b"<!DOCTYPE html><title>Sign in</title>", "stand-in-file"),
        (b"word " * 300_000, "limit-exceeded"),
        (made.KEY.pem, "secret-plain"),
    ],
    ids=["binary", "empty", "page", "large", "secret"],
)
def test_what_is_not_fit_to_hand_over_is_refused_by_name(bundle, content, code):
    Path("bad.md").write_bytes(content)
    (finding,) = bundle("zebra.md", "bad.md", status=1).json["findings"]
    assert (finding["code"], finding["where"]) == (code, "bad.md")
    assert not Path("c.json").exists()


def test_every_kind_of_key_opens_it_and_so_does_stock_age(cli, bundle, render, monkeypatch):
    run("age-keygen", "-o", "age.txt")
    age_key = run("age-keygen", "-y", "age.txt").stdout.strip()
    for name, kind, passphrase in (
        ("ed", "ed25519", ""),
        ("rsa", "rsa", ""),
        ("pw", "ed25519", "x"),
    ):
        size = ("-b", 2048) if kind == "rsa" else ()
        run("ssh-keygen", "-q", "-t", kind, *size, "-a", 1, "-N", passphrase, "-f", name)
    keys = Path("ed.pub").read_text() + Path("rsa.pub").read_text() + Path("pw.pub").read_text()
    Path("team.txt").write_bytes(f"# Ours\n{keys}".replace("\n", "\r\n").encode("utf-16"))
    made_it = bundle("zebra.md", "--to", "other.pub", "--to", age_key, "--to", "team.txt")
    assert made_it.json["findings"] == []
    for key in ("other.pem", "age.txt", "ed", "rsa"):
        assert "quokka" in render("--key", key, "--signer", "key.pub").out
        inner = run("age", "--decrypt", "-i", key, input=payload()).stdout
        assert "quokka" in inner
        assert cartex.verify(inner.encode(), signer=made.KEY.public.pem).ok
    assert "CARTEX_KEY_PASSPHRASE" in render("--key", "pw", status=2).err
    monkeypatch.setenv("CARTEX_KEY_PASSPHRASE", "x")
    assert "quokka" in render("--key", "pw").out


def test_a_wrong_key_signer_or_byte_gives_no_content(cli, bundle, render):
    def refusal(*more):
        ran = render(*more, status=1)
        assert (ran.out, "quokka" in ran.err) == ("", False)
        return ran.err

    bundle("zebra.md", "--to", "other.pub")
    assert "capsule-encrypted" in refusal()
    assert "capsule-encrypted" in cli("capsule", "import", "c.json", status=1).err
    assert "not-a-recipient" in refusal("--key", "third.pem")
    assert "signer-mismatch" in refusal("--key", "other.pem", "--signer", "third.pub")
    assert "public key" in render("--key", "other.pub", status=2).err
    original, line = Path("c.json").read_text(), payload().splitlines()[5]
    Path("c.json").write_text(original.replace(line, line[::-1]))
    assert cli("verify", "c.json", "--json", status=1).json["integrity"] == "tampered"
    refusal("--key", "other.pem")
    Path("c.json").write_text(original)
    cli("sign", "c.json", "-o", "c.json", "--key", "third.pem")
    assert "signer-mismatch" in refusal("--key", "other.pem")


@pytest.mark.parametrize("recipient", ["other.pem", "zebra.md", "absent.pub", "age1" + "q" * 58])
def test_a_recipient_must_be_a_public_key(bundle, recipient):
    bundle("zebra.md", "--to", "other.pub", "--to", recipient, status=2)
    assert not Path("c.json").exists()


def test_no_plaintext_reaches_an_exchange_a_cache_or_a_temporary_file(
    cli, team, bundle, render, tmp_path, monkeypatch
):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    fact = made.memory("m1", "Quokka.")
    made.write(tmp_path, {"k.json": made.capsule(fact, purpose="Quokka plans"), "m.json": fact})
    bundle("zebra.md", "k.json", "m.json", "--to", "other.pub")
    for name in ("zebra.md", "k.json", "m.json"):
        Path(name).unlink()
    assert "Quokka plans" in render("--key", "other.pem").out
    assert cli("inspect", "c.json", "--json").json["facts"] == []
    team.run("add", "c.json")
    assert cli("search", "quokka", "--in", team.build(), "--json").lines == []
    assert len(cli("search", "encrypted", "--in", team.out, "--json").lines) == 1
    home = Path(os.environ["XDG_CACHE_HOME"]).parent
    for path in (path for top in (tmp_path, home) for path in top.rglob("*") if path.is_file()):
        assert b"quokka" not in path.read_bytes().lower()
        assert b"zebra" not in path.read_bytes().lower()


@settings(max_examples=60)
@given(st.text(min_size=1), st.binary() | st.text().map(str.encode))
def test_any_file_becomes_a_valid_record_or_is_refused(name, data):
    try:
        record = text_record(name, data) if is_text_file(name, data) else None
    except cartex.Refused:
        return
    assert record is None or cartex.inspect_records(json.dumps(record.data).encode())[0].ok
