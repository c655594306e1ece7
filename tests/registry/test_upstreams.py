"""A registry republishes other people's git repositories, and follows their changes."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.author.licenses import identify
from cartex.builder.pages.origins import web_address
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.origin import Origin
from cartex.core.base.findings import Refused
from cartex.registry.upstreams.listing import Upstream, read_upstreams, record_upstream
from support import made
from support.model_signing import Holder
from support.outside import ROOT, acx
from support.remote import LFS_POINTER, Remote, skill

APACHE = (ROOT / "LICENSE").read_text()
RELEASES = Path("registry/cartridges/org.example")
LIST = Path("registry/cartex-upstreams.toml")


@pytest.fixture
def remote(tmp_path):
    made.write(Path("registry"), {"cartex.toml": 'publisher = "org.example"\nsite = false\n'})
    return Remote(tmp_path / "theirs")


def skills(*names, folder="skills"):
    return {f"{folder}/{name}/SKILL.md": skill(name) for name in names}


def actions(report):
    return {member["id"]: member["action"] for member in report["members"]}


def codes(part):
    return [finding["code"] for finding in part["findings"]]


def publish(cli):
    """Sign what is new, and return the releases that this adds."""
    lines = cli("add", "--bump", "--json").lines
    return sorted(f"{each['id']}@{each['version']}" for each in lines if each["action"] == "added")


def release(name, version="1.0.0"):
    return RELEASES / name / version / "cartridge.acx"


def test_a_release_has_its_origin_and_licence_and_installs_as_committed(cli, remote):
    files = {"SKILL.md": skill("review").replace("\n", "\r\n"), ".gitignore": "*\n"}
    commit = remote.commit(
        {f"skills/review/{path}": text for path, text in files.items()}
        | {"skills/review/run": ("100755", "#!/bin/sh\n"), "LICENSE": APACHE}
        | {"cartridge.toml": 'publisher = "com.bank"\n'}
    )
    cli("upstream", "add", "theirs", remote.url)
    shutil.rmtree(remote.folder)  # A build needs neither the repository nor git's cache.
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    cli("build", "--bump")
    shown = cli("inspect", release("review"), "--json").json
    assert shown["upstream"] == {
        "repository": remote.url,
        "path": "skills/review",
        "commit": commit,
    }
    assert shown["card"]["license"] == "Apache-2.0"
    assert [fact["kind"] for fact in shown["facts"]] == ["script"]  # The licence adds no host.
    stored = Cartridge(release("review").read_bytes()).rom.files["rom/cartex/licenses/LICENSE"]
    assert stored.read().decode() == APACHE
    cli("install", release("review"), "--dir", "installed")
    expected = {path: (text.encode(), False) for path, text in files.items()}
    assert made.snapshot(Path("installed/review")) == expected | {"run": (b"#!/bin/sh\n", True)}
    forged = release("review").read_bytes().replace(commit.encode(), b"0" * 40)
    Path("forged.acx").write_bytes(forged)
    assert cli("inspect", "forged.acx", "--json", status=1).json["upstream"] is None


def test_the_acx_reference_accepts_a_republished_cartridge(cli, remote):
    remote.commit(skills("review") | {"LICENSE": APACHE})
    cli("upstream", "add", "theirs", remote.url)
    publish(cli)
    acx("src/cli.mjs", "verify", release("review"))


def test_a_sync_releases_only_what_changed_and_withdraws_nothing(cli, remote):
    first = remote.commit(skills("same", "edited", "gone", "moved"))
    cli("upstream", "add", "theirs", remote.url)
    assert len(publish(cli)) == 4
    before = made.snapshot(Path("registry"))
    assert set(actions(cli("upstream", "sync", "--json").json).values()) == {"unchanged"}
    assert publish(cli) == []
    assert made.snapshot(Path("registry")) == before

    remote.commit(
        {"skills/edited/SKILL.md": skill("edited", "Call https://api.new-host.dev/x")}
        | dict.fromkeys(skills("gone", "moved"))
        | skills("new", "moved", folder="more")
    )
    report = cli("upstream", "sync", "--json").json
    assert actions(report) == {
        "same": "unchanged",
        "edited": "changed",
        "moved": "changed",
        "gone": "removed",
        "new": "added",
    }
    assert [fact["detail"] for m in report["members"] for fact in m["new_facts"]] == [
        "api.new-host.dev"
    ]
    assert (report["previous_commit"], codes(report)) == (first, [])
    assert publish(cli) == ["edited@1.0.1", "moved@1.0.1", "new@1.0.0"]
    assert release("gone").exists()
    assert not Path("registry/status.json").exists()

    shutil.rmtree("registry/upstreams")  # The ids and the releases outlast the folder.
    remote.commit(dict.fromkeys(skills("moved", folder="more")))
    cli("upstream", "sync")
    assert publish(cli) == []


@pytest.mark.parametrize(
    ("more", "edit", "expected"),
    [
        ({}, "kit/skills/a/notes.md", {"a": "changed", "kit": "changed"}),
        ({}, "README.md", {}),
        ({}, "LICENSE", dict.fromkeys(["a", "b", "kit"], "changed")),
        ({"d.md": "D", "skills/b/d.md": ("120000", "../../d.md")}, "d.md", {"b": "changed"}),
        (skills("b", folder="z"), "z/b/notes.md", {"z-b": "added"}),
    ],
)
def test_an_edit_reaches_every_member_that_it_affects(cli, remote, more, edit, expected):
    listed = {"name": "m", "plugins": [{"name": "kit", "source": "./kit"}]}
    shared = {".claude-plugin/marketplace.json": json.dumps(listed), "LICENSE": APACHE}
    remote.commit(skills("b") | skills("a", folder="kit/skills") | shared | more)
    cli("upstream", "add", "theirs", remote.url)
    remote.commit({edit: "Edited."})
    unchanged = dict.fromkeys(["a", "b", "kit"], "unchanged")
    assert actions(cli("upstream", "sync", "--json").json) == unchanged | expected
    # A search of the whole repository, which a missing source brings about, finds the same.
    state = Path("registry/upstreams/theirs/synced.json")
    before = state.read_text()
    state.with_name("b.acx").unlink()
    cli("upstream", "sync")
    assert state.read_text() == before


def test_one_bad_skill_or_repository_does_not_stop_the_others(cli, remote, tmp_path):
    lost = Remote(tmp_path / "lost")
    lost.commit(skills("other"))
    cli("upstream", "add", "lost", lost.url)
    shutil.rmtree(lost.folder)
    remote.commit(skills("good", "lfs", "sub", "link"))
    cli("upstream", "add", "theirs", remote.url)
    publish(cli)
    (tmp_path / "private").write_text("Private.")
    remote.commit(
        {
            "skills/good/more.md": "More.",
            "skills/lfs/model.bin": LFS_POINTER,
            "skills/sub/vendor": ("160000", "1" * 40),
            "skills/link/notes": ("120000", str(tmp_path / "private")),
            "elsewhere": ("160000", "2" * 40),
        }
    )
    unreachable, report = cli("upstream", "sync", "--json", status=1).lines
    assert (codes(unreachable), codes(report)) == (["unreachable"], ["submodule"])
    reasons = {m["id"]: codes(m) for m in report["members"] if m["action"] == "refused"}
    assert reasons == {"lfs": ["stand-in-file"], "sub": ["submodule"], "link": ["link-outside"]}
    assert publish(cli) == ["good@1.0.1"]
    assert "Git LFS pointer" in cli("upstream", "sync", "theirs", status=1).out
    cli("upstream", "sync", "lost", status=2)


def test_rewritten_history_is_followed_with_a_warning(cli, remote):
    remote.commit(skills("review"))
    cli("upstream", "add", "theirs", remote.url)
    remote.commit(skills("new"), "--amend")
    report = cli("upstream", "sync", "--json").json
    assert codes(report) == ["history-rewritten"]
    assert actions(report) == {"review": "unchanged", "new": "added"}


def test_a_name_stays_with_whatever_had_it_first(cli, remote, tmp_path):
    made.skill(Path("registry/sources"), "ours")
    remote.commit(skills("review", "ours"))
    cli("upstream", "add", "one", remote.url)
    second = Remote(tmp_path / "second")
    second.commit(skills("review"))
    cli("upstream", "add", "two", second.url)
    remote.commit({"a/review/SKILL.md": skill("review", "Another.")})
    cli("upstream", "sync")
    assert publish(cli) == [
        f"{name}@1.0.0" for name in ("a-review", "one-ours", "ours", "review", "two-review")
    ]
    origin = cli("inspect", release("review"), "--json").json["upstream"]
    assert (origin["repository"], origin["path"]) == (remote.url, "skills/review")


@pytest.mark.parametrize(
    ("options", "paths"),
    [
        ([], ["kit", "kit/skills/a", "kit/skills/b", "skills/c"]),
        (["--include", "skills/*"], ["skills/a", "skills/c"]),
        (["--include", "kit/"], ["kit", "kit/skills/a", "kit/skills/b"]),
        (["--exclude", "**/b"], ["kit/skills/a", "skills/c"]),
    ],
)
def test_globs_choose_folders_and_no_plugin_brings_an_excluded_skill(cli, remote, options, paths):
    manifest = {"kit/.claude-plugin/plugin.json": json.dumps({"name": "kit"})}
    remote.commit(skills("a", "c") | skills("a", "b", folder="kit/skills") | manifest)
    report = cli("upstream", "add", "theirs", remote.url, *options, "--json").json
    assert [member["path"] for member in report["members"]] == paths


def test_the_nearest_licence_applies_unless_the_skill_names_its_own(cli, remote):
    remote.commit(
        skills("root", "near")
        | {"LICENSE.md": APACHE, "skills/near/COPYING": "All rights reserved."}
        | {"skills/own/SKILL.md": skill("own", extra="license: Proprietary\n")}
        | {"skills/see/SKILL.md": skill("see", extra="license: Terms in LICENSE.txt\n")}
        | {"skills/see/LICENSE.txt": APACHE.encode("utf-16")}
    )
    cli("upstream", "add", "theirs", remote.url)
    sources = Path("registry/upstreams/theirs").glob("*.acx")
    assert {file.stem: Cartridge(file.read_bytes()).card.license for file in sources} == {
        "root": "Apache-2.0",
        "near": "See COPYING",
        "own": "Proprietary",
        "see": "Apache-2.0",
    }
    assert identify(f"{APACHE}\nThe Commons Clause applies.") is None


def test_a_required_signature_is_checked_and_the_page_shows_both_signers(cli, remote, tmp_path):
    root = Holder("Their root", ca=True)
    author = Holder(r"\<b\>Author\</b\>", root)
    for name in ("signed", "altered"):
        folder = made.skill(tmp_path / "work", name, files={"notes.md": "Unsigned."})
        author.sign(folder, ignored=["notes.md"])
    files = {path: data for path, (data, _) in made.snapshot(tmp_path / "work").items()}
    remote.commit(files | skills("plain") | {"altered/more.md": "Added.", "LICENSE": APACHE})
    Path("root.pem").write_bytes(root.pem + made.KEY.pem)
    ran = cli(
        "upstream", "add", "theirs", remote.url, "--certificate", "root.pem", "--json", status=1
    )
    reasons = {m["id"]: codes(m) for m in ran.json["members"]}
    assert reasons == {
        "signed": ["file-unsigned"],
        "altered": ["file-extra"],
        "plain": ["unsigned"],
    }
    assert read_upstreams(Path("registry"))["theirs"].certificate == root.pem.decode()
    Path("registry/cartex.toml").write_text('publisher = "org.example"\n')
    cli("build", "--bump")
    (page,) = (
        p
        for p in Path("dist").rglob("index.html")
        if 'id="upstream"' in p.read_text() and "1.0.0" in p.parts
    )
    for text in (
        "its author did not",
        made.KEY.public.keyid,
        "signed by &lt;b&gt;Author&lt;/b&gt;",
        "does not cover 1 file: <code>notes.md</code>",
        "Licence files from the repository",
    ):
        assert text in page.read_text()
    cli("install", release("signed"), "--dir", "installed")
    cli("verify", "installed/signed", "--certificate", "root.pem")


def test_content_that_was_taken_down_stays_down(cli, remote):
    remote.commit(skills("review") | {"LICENSE": APACHE})
    cli("upstream", "add", "theirs", remote.url)
    publish(cli)
    cli("status", "org.example/review@1.0.0", "--takedown", "--reason", "It leaks a token.")
    remote.commit({"LICENSE": f"Copyright 2027\n{APACHE}"})
    cli("upstream", "sync")
    assert publish(cli) == []


def test_a_skill_that_breaks_the_policy_does_not_stop_the_build(cli, remote):
    Path("registry/cartex-policy.toml").write_text('[allow]\nlicenses = ["Apache-2.0"]\n')
    remote.commit(skills("free", "unlicensed") | {"skills/free/LICENSE": APACHE})
    cli("upstream", "add", "theirs", remote.url)
    assert "policy-violation" in cli("build", "--bump").err
    assert os.listdir(RELEASES) == ["free"]


def test_a_failed_add_records_nothing(cli, remote, tmp_path):
    remote.commit(skills("review"))
    for arguments, status in (
        (["../up", remote.url], 2),
        (["a", f"{remote.url}-absent"], 2),
        (["a", remote.url, "--ref=--upload-pack=x"], 2),
        (["a", "--", "--upload-pack=x"], 2),
        (["a", remote.url, "--include", "absent"], 1),
    ):
        cli("upstream", "add", *arguments, status=status)
    with_login = remote.url.replace("://", "://me:hunter2@")
    assert "hunter2" not in cli("upstream", "add", "a", with_login, status=2).err
    assert os.listdir("registry") == ["cartex.toml"]
    cli("upstream", "add", "a", "theirs", "--registry", "fresh")
    cli("build", "--registry", "fresh", "--bump")
    assert (
        "already"
        in cli(
            "upstream", "add", "a", "theirs", "--registry", "fresh", "--ref", "main", status=2
        ).err
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_adding_keeps_the_operators_comments(cli, remote, encoding):
    remote.commit(skills("review"))
    LIST.write_bytes(f'# Ours\r\n[upstreams.a]\r\nurl = "{remote.url}"\r\n'.encode(encoding))
    cli("upstream", "add", "b", remote.url)
    assert LIST.read_text().startswith("# Ours\n")
    assert list(read_upstreams(Path("registry"))) == ["a", "b"]


@given(st.text(max_size=12), st.none() | st.text(max_size=6), st.lists(st.text(), max_size=2))
def test_an_upstream_is_refused_or_read_back_unchanged(tmp_path, url, ref, include):
    try:
        upstream = Upstream.read({"url": url, "ref": ref, "include": include})
    except Refused:
        return
    assert not url.startswith("-")
    assert not (ref or "").startswith("-")
    record_upstream(tmp_path, "a", upstream)
    assert read_upstreams(tmp_path) == {"a": upstream}


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://github.com/a/b.git", "https://github.com/a/b/tree/C/x%20y"),
        ("git@gitlab.com:a/b/c.git", "https://gitlab.com/a/b/c/-/tree/C/x%20y"),
        ("ssh://git@github.com:22/a/b", "https://github.com/a/b/tree/C/x%20y"),
        ("https://git.example.org/a", "https://git.example.org/a"),
        ("javascript:alert(1)", None),
        ("file:///a", None),
    ],
)
def test_the_page_links_only_to_web_addresses(url, link):
    assert web_address(Origin(url, "x y", "C")) == link
