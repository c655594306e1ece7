"""The gate reviews a sync, and checks the origin that the pipeline would sign."""

import shutil
from pathlib import Path

import pytest

from cartex.author.cartridge_file import Draft
from cartex.core.artifacts.cartridge.artifact import Cartridge
from support import made
from support.remote import LFS_POINTER, Remote, skill
from support.repository import commit, git

SOURCE = Path("registry/upstreams/theirs/review.acx")


@pytest.fixture
def remote(cli, tmp_path, monkeypatch):
    """The upstream of a registry that is committed, with a change to `review` not yet synced."""
    remote = Remote(tmp_path / "theirs")
    remote.commit({f"{name}/SKILL.md": skill(name) for name in ("review", "gone", "broken")})
    git("init", "-q", "-b", "main", "work")
    monkeypatch.chdir("work")
    made.write(Path("registry"), {"cartex.toml": 'publisher = "org.example"\nsite = false\n'})
    cli("upstream", "add", "theirs", remote.url)
    cli("add")
    commit()
    remote.commit({"review/SKILL.md": skill("review", "Call https://api.new-host.dev/x")})
    return remote


def gate(cli, status=0):
    report = cli("gate", "--base", "main", "--bump", "--json", status=status).json
    return report, [finding["code"] for finding in report["findings"]]


def test_the_report_says_all_that_a_sync_does(cli, remote):
    remote.commit({"gone/SKILL.md": None, "broken/big": LFS_POINTER})
    cli("upstream", "sync", status=1)
    report, codes = gate(cli)
    assert [(effect["kind"], effect["subject"]) for effect in report["effects"]] == [
        ("sync", "commit of theirs"),
        ("skipped", "absence of skill gone"),
        ("skipped", "refusal of skill broken"),
        ("release", "cartridge org.example/review@1.0.1"),
        ("current", "current cartridge org.example/review"),
    ]
    assert [fact["detail"] for fact in report["arrivals"][0]["facts"]] == ["api.new-host.dev"]
    assert codes == ["needs-review"] * 2
    assert report["pipeline_keyid"] == made.KEY.public.keyid


def test_a_forged_origin_is_refused(cli, remote):
    cli("upstream", "sync")
    honest = SOURCE.read_bytes()
    remote.git("checkout", "-qb", "fork")
    forked = remote.commit({"unrelated": ""})
    remote.git("symbolic-ref", "HEAD", "refs/heads/main")
    for part, key, value in (
        ("files", "rom/skills/review/extra.md", b"Not theirs."),
        ("meta", "cartex.upstream_commit", forked),
    ):
        draft = Draft.of(Cartridge(honest))
        getattr(draft, part)[key] = value
        SOURCE.write_bytes(draft.to_bytes())
        assert gate(cli, status=1)[1] == ["origin-mismatch"]
    SOURCE.unlink()
    made.write(Path("registry/sources"), {"review.acx": honest})
    assert "origin-mismatch" in gate(cli, status=1)[1]


def test_rewritten_history_and_an_unchecked_origin_are_named(cli, remote):
    remote.git("update-ref", "-d", "refs/heads/main")
    remote.commit({})
    cli("upstream", "sync")
    assert gate(cli)[1] == ["history-rewritten"]
    shutil.rmtree(remote.folder)
    assert gate(cli)[1] == ["origin-unchecked"]


def test_a_change_to_the_list_needs_review_and_is_not_fetched(cli, remote, tmp_path):
    other = Remote(tmp_path / "other")
    other.commit({"new/SKILL.md": skill("new", extra="license: MIT\n")})
    cli("upstream", "add", "other", other.url)
    report, codes = gate(cli)
    (effect,) = (each for each in report["effects"] if each["needs_review"])
    assert (effect["subject"], effect["after"]) == ("upstream other", {"url": other.url})
    assert codes == ["origin-unchecked", "needs-review"]
    assert "The base doesn't list" in report["findings"][0]["message"]
