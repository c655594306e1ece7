"""Fetching someone else's repository gives its committed bytes, and runs and follows nothing."""

import os
from dataclasses import replace

import pytest

from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.base.limits import LIMITS, LimitExceeded
from cartex.system.files import files_under
from cartex.system.git_export import fetch_files, list_files
from cartex.system.git_remote import open_remote, without_login
from support.remote import LFS_POINTER, Remote


@pytest.fixture
def remote(tmp_path):
    return Remote(tmp_path / "their-skills")


def test_files_are_as_committed_whatever_the_filters_and_hooks(remote, tmp_path, monkeypatch):
    attributes = "* text eol=crlf filter=mark ident export-ignore\n"
    commit = remote.commit({".gitattributes": attributes, "a/run": ("100755", "$Id$\n")})
    hook = tmp_path / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    hook.chmod(0o755)
    config = tmp_path / "gitconfig"
    config.write_text(f'[core]\nhooksPath = {hook.parent}\n[filter "mark"]\nsmudge = {hook}\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    with fetch_files(remote.url) as files:
        assert (files.commit, files.folder.name, files.omitted) == (commit, "their-skills", {})
        assert (files.folder / "a/run").read_bytes() == b"$Id$\n"
        assert os.access(files.folder / "a/run", os.X_OK)
    assert not (tmp_path / "ran").exists()


def test_what_is_not_written_has_a_reason(remote, tmp_path):
    links = {"in": "b", "abs": str(tmp_path), "up": "../x", "d/root": "..", "via": "d/root/.."}
    remote.commit(
        {"a": "A", "big": LFS_POINTER, "sub": ("160000", "1" * 40), "back\\slash": "", "A/b": ""}
        | {path: ("120000", target) for path, target in links.items()}
        | {"b": ""}
    )
    with fetch_files(remote.url) as files:
        assert sorted(files_under(files.folder)) == ["A/b", "b", "d/root", "in"]
        assert {path: finding.code for path, finding in files.omitted.items()} == {
            "a": "name-collision",
            "big": "stand-in-file",
            "sub": "submodule",
            "back\\slash": "path-unsafe",
            **dict.fromkeys(["abs", "up", "via"], "link-outside"),
        }


def test_a_branch_a_tag_and_a_commit_can_be_fetched(remote):
    first = remote.commit({"a": "1"})
    remote.git("tag", "--annotate", "--message=One", "v1")
    second = remote.commit({"a": "2"})
    with open_remote(remote.url) as copy:
        assert [copy.fetch(ref) for ref in ("main", "v1", first)] == [second, first, first]
        assert copy.descends_from(second, first)
        rewritten = remote.commit({"a": "3"}, "--amend")
        assert copy.fetch() == rewritten
        assert not copy.descends_from(rewritten, second)
        with pytest.raises(Unreachable, match="couldn't find remote ref"):
            copy.fetch("absent")
        with pytest.raises(LimitExceeded, match="repository_files"):
            list_files(copy, first, replace(LIMITS, repository_files=0))


@pytest.mark.parametrize("ref", ["--upload-pack=x", "a:refs/heads/b", "+a", "refs/*", "", "a b"])
def test_a_ref_is_never_an_option_or_a_refspec(remote, ref):
    with pytest.raises(UsageError), fetch_files(remote.url, ref):
        pass


def test_a_url_is_never_an_option_or_a_command(tmp_path):
    with pytest.raises(UsageError), fetch_files(f"--upload-pack=touch {tmp_path}/ran"):
        pass
    with pytest.raises(Unreachable, match="not allowed"), fetch_files(f"ext::touch {tmp_path}/ran"):
        pass
    assert not (tmp_path / "ran").exists()


def test_a_login_is_removed_from_a_url():
    assert without_login("https://me:p@ss@example.org/a@b") == "https://example.org/a@b"
    assert without_login("ssh://git:secret@example.org/a") == "ssh://git@example.org/a"
    assert without_login("git@example.org:a/b.git") == "git@example.org:a/b.git"
