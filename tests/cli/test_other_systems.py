"""The branches for Windows and macOS, as far as they can be taken on any system."""

from io import BytesIO
from pathlib import Path

import pytest

from cartex import Refused
from cartex.author.tree import read_tree
from cartex.oci.archive import unpack
from cartex.system import windows
from cartex.system.files import write_file
from fuzz.targets import CONTEXT, archive_of, exchange_files
from support import made


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr(windows, "IS_WINDOWS", True)


def test_the_names_that_windows_refuses(on_windows):
    refused = ["a/NUL", "con .txt", "COM¹/a", "conin$", "a:stream", "a./b", "a ", "what?"]
    allowed = ["console.md", "a/com10", "nul-free", ".aux", "a b.c"]
    assert [finding.where for finding in windows.unwritable(refused + allowed)] == refused


def test_windows_gets_no_skill_named_after_a_device(cli, tmp_path, on_windows):
    made.write(tmp_path, {"c.acx": made.packed(made.skill(tmp_path, "aux"))})
    assert "Windows doesn't allow" in cli("install", "c.acx", "--dir", "skills", status=1).err


def test_windows_gets_no_stream_from_an_archive(tmp_path, on_windows):
    archive = BytesIO(archive_of(exchange_files({"index.html:hidden": "x"})))
    with pytest.raises(Refused, match="Windows doesn't allow"):
        unpack(archive, tmp_path, CONTEXT, lambda root: None)


def test_on_windows_a_script_is_known_by_its_first_line(tmp_path, on_windows):
    files = read_tree(made.write(tmp_path, {"run": "#!/bin/sh", "notes": "# Notes"})).files
    assert {name: file.executable for name, file in files.items()} == {"run": True, "notes": False}


def test_a_read_only_file_is_removed_and_a_links_target_left_alone(tmp_path, on_windows):
    made.write(tmp_path, {"old/kept": "", "outside": ""})
    (tmp_path / "old/link").symlink_to(tmp_path / "outside")
    for name in ("old/kept", "outside"):
        (tmp_path / name).chmod(0o444)
    windows.remove_tree(tmp_path / "old")
    assert [(p.name, p.stat().st_mode & 0o777) for p in tmp_path.iterdir()] == [("outside", 0o444)]


def test_on_windows_a_file_is_replaced_once_its_reader_lets_go(tmp_path, on_windows, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(), PermissionError()]

    def held_open(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    write_file(made.write(tmp_path, {"lock": "old"}) / "lock", b"new")
    assert made.snapshot(tmp_path) == {"lock": (b"new", False)}


def test_no_link_reaches_git_in_another_letter_case(tmp_path):
    made.write(tmp_path, {".GIT/config": "token"})
    (tmp_path / "link").symlink_to(".GIT/config")
    assert read_tree(tmp_path).files == {}


def test_a_public_key_never_takes_its_private_keys_place(cli):
    cli("keygen", "KEY.PUB", status=2)
