import json
import os
import subprocess
import sys

import pytest

from cartex.cli.main import cartex
from support import made, variants


def test_verify_reports_every_input_and_exits_with_the_worst(cli, tmp_path, cartridge):
    made.write(tmp_path, {"good.json": cartridge, "bad": cartridge[:5000]})
    assert cli("verify", "good.json", "--json").json["kind"] == "cartridge"
    assert [line["ok"] for line in cli("verify", "bad", "good.json", "--json", status=1).lines] == [
        False,
        True,
    ]
    lines = cli("verify", "absent", "bad", "good.json", "--json", status=2).lines
    keys = {
        "path",
        "ok",
        "kind",
        "integrity",
        "trust",
        "publisher",
        "id",
        "version",
        "digest",
        "keyid",
        "findings",
    }
    assert [keys <= line.keys() for line in lines] == [True] * 3


def test_verifying_writes_nothing_beside_the_file(cli, tmp_path, cartridge):
    before = made.snapshot(
        made.write(tmp_path, {"c.acx": variants.ORDINARY_CARTRIDGES["WAL"](cartridge)})
    )
    cli("verify", "c.acx")
    assert made.snapshot(tmp_path) == before


def test_verifying_a_cartridge_imports_nothing_slow(tmp_path, cartridge):
    made.write(tmp_path, {"c.acx": cartridge})
    command = [sys.executable, "-X", "importtime", "-m", "cartex", "verify", "c.acx"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "sqlite3" in imported
    assert not {"pydantic", "yaml", "rich", "httpx", "jinja2", "tenacity"} & set(imported)


def test_a_publishers_text_cannot_steer_the_terminal(cli, tmp_path):
    made.write(tmp_path, {"w": made.signed(made.workflow() | {"name": "Safe\x1b[2J\u202e\r"})})
    shown = cli("inspect", "w").out
    assert r"Safe\x1b[2J\u202e\r" in shown
    assert not set(shown) & set("\x1b\u202e\r")


@pytest.mark.parametrize("name", cartex.names)
def test_every_command_has_help(cli, name):
    assert f"Usage: cartex {name}" in cli(name, "--help").out
    for inner in getattr(cartex.get_command(None, name), "names", []):
        assert f"Usage: cartex {name} {inner}" in cli(name, inner, "--help").out


def test_keygen_makes_a_private_file_and_never_replaces_one(cli, tmp_path):
    keyid = cli("keygen", "k.pem", "--json").json["keyid"]
    assert (tmp_path / "k.pem").stat().st_mode & 0o077 == 0
    before = made.snapshot(tmp_path)
    cli("keygen", "k.pem", status=1)
    assert made.snapshot(tmp_path) == before
    cli("pack", made.skill(tmp_path), "-o", "c.acx", "--publisher", "org.example", "--key", "k.pem")
    assert cli("verify", "c.acx", "--signer", "k.pub", "--json").json["keyid"] == keyid
    assert "private key" in cli("verify", "c.acx", "--signer", "k.pem", status=2).err


def test_the_own_key_is_made_once_and_never_in_ci(cli, tmp_path, monkeypatch):
    pack = ("pack", made.skill(tmp_path), "-o", "c.acx", "--publisher", "org.example", "--json")
    monkeypatch.delenv("CARTEX_KEY")
    monkeypatch.setenv("CI", "true")
    assert "CARTEX_KEY" in cli(*pack, status=2).err
    monkeypatch.delenv("CI")
    first, second = cli(*pack), cli(*pack)
    assert os.environ["XDG_CONFIG_HOME"] in first.err
    assert (second.err, second.json["keyid"]) == ("", first.json["keyid"])


def test_sign_refuses_what_fails_lint_or_was_tampered_with(cli, tmp_path, cartridge):
    made.write(
        tmp_path,
        {"w": made.workflow() | {"start": "x"}, "c": variants.sql(variants.EDIT_SKILL)(cartridge)},
    )
    assert (
        "reference-unknown"
        in cli("sign", "w", "-o", "out", "--publisher", "org.example", status=1).err
    )
    assert (
        "content-changed"
        in cli("sign", "c", "-o", "out", "--publisher", "org.example", status=1).err
    )
    assert not (tmp_path / "out").exists()


def test_sign_renames_and_replaces_the_signature(cli, tmp_path, cartridge):
    made.write(tmp_path, {"c": cartridge, "w": made.signed(made.workflow(), made.OTHER_KEY)})
    for name in ("c", "w"):
        cli(
            "sign",
            name,
            "-o",
            name,
            "--publisher",
            "com.other",
            "--id",
            "new",
            "--version",
            "2.0.0",
        )
        report = cli("verify", name, "--json").json
        assert (report["publisher"], report["id"], report["version"]) == (
            "com.other",
            "new",
            "2.0.0",
        )
        assert report["keyid"] == made.KEY.public.keyid
        cli("lint", name)


def test_output_never_replaces_a_file_that_is_not_ours(cli, tmp_path):
    made.write(tmp_path, {"w": made.workflow(), "draft": made.workflow("other")})
    assert (
        "output-exists"
        in cli("sign", "w", "-o", "draft", "--publisher", "org.example", status=1).err
    )
    assert json.loads((tmp_path / "draft").read_text())["id"] == "other"


def test_strip_leaves_no_trace_of_save_rows(cli, tmp_path, cartridge):
    made.write(tmp_path, {"c": variants.ORDINARY_CARTRIDGES["SAVE rows"](cartridge)})
    stripped = cli("strip", "c", "-o", "rom.acx", "--json").json
    assert (stripped["removed"], stripped["digest"]) == (
        2,
        cli("verify", "c", "--json").json["digest"],
    )
    assert b"evil" not in (tmp_path / "rom.acx").read_bytes()
    cli("lint", "rom.acx")
