"""Test that `cartex gate` reports each effect of a merge, by whatever route it comes."""

import json
import os
import shutil
import time
from pathlib import Path

import pyromark
import pytest

from cartex.core.signing.rotation import Rotation
from cartex.registry.keyring import Keyring
from support import made
from support.repository import commit, git

REVIEW = "cartridge org.example/review@1.0.0"
KEY, OTHER, THIRD = (key.public.keyid for key in (made.KEY, made.OTHER_KEY, made.THIRD_KEY))


class Proposal:
    """A pull request to a registry that has one published source, and a second publisher."""

    def __init__(self, team):
        self.team, self.registry = team, team.registry
        git("init", "-q", "-b", "main")
        team.run("trust", "add", "other.pub", "--publisher", "org.acme")
        team.release(name="tool", key=made.OTHER_KEY, publisher="org.acme")
        made.skill(self.registry / "sources")
        team.run("add")
        commit()
        git("checkout", "-qb", "proposal")

    def merge(self):
        """Make all that was changed so far part of the base."""
        commit()
        git("branch", "-f", "main")

    def set(self, line):
        with (self.registry / "cartex.toml").open("a") as config:
            config.write(line + "\n")

    def edit_key(self, **fields):
        path = self.registry / "cartex-keys.json"
        content = json.loads(path.read_text())
        entry = content["keys"][0] | fields
        content["keys"][0] = {name: value for name, value in entry.items() if value is not None}
        path.write_text(json.dumps(content))

    def check(self, *more, errors=()):
        """Run the gate, and return the effects by kind and subject."""
        self.report = self.team.run("gate", "--base", "main", "--json", *more, status=None).json
        found = {f["code"] for f in self.report["findings"] if f["severity"] == "error"}
        assert found == set(errors), self.report["findings"]
        assert "/tmp" not in json.dumps(self.report["findings"])
        return {(each["kind"], each["subject"]): each for each in self.report["effects"]}


@pytest.fixture
def proposal(team):
    return Proposal(team)


def test_no_change_has_no_effect_and_leaves_nothing_behind(proposal, tmp_path):
    made.skill(proposal.registry / "sources", "pending")
    proposal.merge()
    (tmp_path / "notes.txt").write_text("Not committed.")
    folders = tmp_path, Path(os.environ["XDG_CACHE_HOME"]).parent
    before = list(map(made.snapshot, folders))
    assert list(proposal.check()) == [("file", "notes.txt")]
    assert (proposal.report["findings"], proposal.report["pipeline_keyid"]) == ([], KEY)
    assert list(map(made.snapshot, folders)) == before


def test_a_source_deprecates_only_for_the_registrys_own_publishers(proposal, team):
    deprecated = 'deprecated = "Use something else."\n'
    made.write(proposal.registry, {"sources/review/cartridge.toml": deprecated})
    effect = proposal.check()["status", REVIEW]
    assert (effect["after"]["status"], effect["where"]) == ("deprecated", "sources/review")
    shutil.copytree("work/org.acme/1.0.0/tool", proposal.registry / "sources/tool")
    settings = {"sources/tool/cartridge.toml": 'publisher = "org.acme"\n'}
    made.write(proposal.registry, settings)
    proposal.check(errors=["key-not-accepted"])
    proposal.merge()
    made.write(proposal.registry, {path: text + deprecated for path, text in settings.items()})
    proposal.set('source_publishers = ["org.acme"]')
    effects = proposal.check(errors=["key-not-accepted"])
    assert effects["owner", "publisher org.acme"]["after"] == {"signers": [OTHER, "the pipeline"]}
    assert "tool@1.0.0 becomes deprecated" in team.run("gate", "--base", "main", status=1).out


@pytest.mark.parametrize("route", ["delete", "rename", "link"])
def test_a_withdrawal_that_is_lost_with_its_file_is_shown(proposal, team, route):
    team.run("status", "org.example/review@1.0.0", "--withdraw", "--reason", "It is harmful.")
    file = proposal.registry / "status.json"
    if route == "link":
        file.symlink_to(os.path.relpath(file.rename(team.folder / "kept.json"), file.parent))
    proposal.merge()
    if route == "link":
        file.write_text(json.dumps(json.loads(file.read_text()) | {"entries": []}))
    else:
        file.unlink() if route == "delete" else file.rename(file.with_name("old.json"))
    effects = proposal.check()
    assert effects["status", REVIEW]["after"] == {"status": "active"}
    assert effects["current", "current cartridge org.example/review"]["after"]["version"] == "1.0.0"


def test_only_the_recovery_key_can_replace_itself(proposal, team):
    shutil.copy("other.pub", proposal.registry / "recovery.pub")
    proposal.set('recovery_key = "recovery.pub"')
    assert proposal.check()["key", "recovery key"]["after"] == {"keyid": OTHER}
    proposal.merge()
    shutil.copy("third.pub", proposal.registry / "recovery.pub")
    effect = proposal.check(errors=["exchange-key-changed"])["key", "recovery key"]
    assert (effect["before"], effect["after"]) == ({"keyid": OTHER}, {"keyid": THIRD})
    git("checkout", "--", ".")
    team.run("trust", "handover", "key.pub", "--key", "other.pem", "--recovery", "third.pub")
    shutil.copy("third.pub", proposal.registry / "recovery.pub")
    assert {kind for kind, _ in proposal.check()} == {"key", "rotation"}


def test_only_the_exchanges_key_can_hand_it_over(proposal, team):
    team.run("trust", "handover", "third.pub", "--key", "other.pem")
    proposal.check(errors=["key-not-accepted"])
    shutil.rmtree(proposal.registry / "rotations")
    team.run("trust", "handover", "third.pub")
    proposal.check()
    proposal.check("--pipeline-key", "third.pub")
    proposal.merge()
    proposal.check("--pipeline-key", "key.pub", errors=["signer-mismatch"])
    Keyring(proposal.registry).add_rotation(
        Rotation.sign("exchange:other", made.OTHER_KEY, made.KEY.public, "org.acme", made.WHEN)
    )
    proposal.check(errors=["key-not-accepted"])


def test_a_hand_edited_key_is_shown_and_keeps_its_publisher(proposal):
    proof = made.PROOF | {"txtRecord": "_acx-challenge.acme.org"}
    proposal.edit_key(notAfter="2999-01-01T00:00:00.000Z", namespaceProof=proof)
    message = proposal.check()["key", f"key {OTHER} of org.acme"]["message"]
    assert "2999-01-01" in message
    assert "_acx-challenge.acme.org" in message
    proposal.edit_key(publisherId="com.stranger", namespaceProof=None)
    proposal.check(errors=["publisher-mismatch"])


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "active", "revokedAt": None, "revocationReason": None},
        {"revocationReason": "retired"},
        None,
    ],
)
def test_a_revocation_is_final(proposal, team, fields):
    team.run("trust", "revoke", "other.pub", "--reason", "key-compromise")
    effects = proposal.check()
    assert effects["status", "cartridge org.acme/tool@1.0.0"]["after"]["status"] == "withdrawn"
    assert effects["owner", "publisher org.acme"]["change"] == "removed"
    proposal.merge()
    proposal.edit_key(**fields) if fields else (proposal.registry / "cartex-keys.json").unlink()
    proposal.check(errors=["key-revoked"])


def test_the_pipelines_key_must_still_be_able_to_sign(proposal, team):
    team.run("trust", "add", "key.pub", "--publisher", "org.example")
    proposal.set('source_publishers = ["org.partner"]')
    proposal.merge()
    made.skill(proposal.registry / "sources", "new", {"cartridge.toml": 'publisher="org.partner"'})
    proposal.check(errors=["publisher-mismatch"])
    team.run("build", "--out", "dist", status=1)
    proposal.check("--pipeline-key", "third.pub")


def test_a_new_signer_of_an_artifact_is_a_change_of_owner(proposal, team):
    team.run("trust", "add", "third.pub", "--publisher", "org.example")
    proposal.merge()
    team.release("2.0.0", key=made.THIRD_KEY)
    effect = proposal.check()["owner", "cartridge org.example/review"]
    assert (effect["before"], effect["after"]) == ({"signer": "the pipeline"}, {"signer": THIRD})


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ('id = "other"\npublisher = "org.example"', "exchange-key-changed"),
        ('id = "team"\npublisher = "org.acme"', "key-not-accepted"),
        ('id = "team"\npublisher = "org.example"\nlogo = "gone.png"', "build-fails"),
        ('id = "team"\npublisher = "org.example"\nrecovery_key = "gone.pub"', "build-fails"),
        ('id = "team"\npublisher = "org.example"\nrecovery_key = "../../k.pub"', "link-outside"),
    ],
)
def test_settings_that_take_a_name_or_stop_the_build_are_refused(proposal, lines, error):
    made.write(proposal.registry, {"cartex.toml": lines})
    effects = proposal.check(errors=[error])
    assert effects["setting", "setting site"]["after"] == {"value": True}


@pytest.mark.parametrize(
    ("path", "errors"),
    [
        ("Status.json", ["file-misnamed"]),
        ("Rotations/a.json", ["file-misnamed"]),
        ("CARTEX-KEYS.json", ["file-misnamed", "name-collision"]),
        ("policy/unknown.toml", []),
    ],
)
def test_a_file_without_a_known_effect_is_reported(proposal, path, errors):
    made.write(proposal.registry, {path: "{}"})
    assert proposal.check(errors=errors)["file", f"registry/{path}"]["needs_review"]


def test_a_loosened_policy_is_shown_value_by_value(proposal):
    made.write(proposal.registry, {"cartex-policy.toml": "[deny]\nunsigned = true\n"})
    proposal.merge()
    policy = '[deny]\nunsigned = false\n[[exceptions]]\nrule = "hook"\nexpires = 2999-01-01\n'
    policy += 'artifact = "org.example/review"\nreason = "Ours."\n'
    made.write(proposal.registry, {"cartex-policy.toml": policy})
    effects = proposal.check()
    assert {kind for kind, _ in effects} == {"policy"}
    messages = " ".join(effect["message"] for effect in effects.values())
    assert "unsigned: from true to false" in messages
    assert "2999-01-01" in messages


def test_nothing_is_written_through_a_link(proposal, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (proposal.registry / "cartridges/org.example/new").symlink_to(outside)
    made.skill(proposal.registry / "sources", "new")
    proposal.check(errors=["link-outside"])
    assert list(outside.iterdir()) == []


def test_a_link_through_a_folder_that_only_ci_has_is_refused(proposal, tmp_path):
    made.skill(tmp_path / "skills", "hidden")
    (proposal.registry / "sources/hidden").symlink_to("../../.git/../skills/hidden")
    proposal.check(errors=["not-a-file"])


def test_a_source_in_a_submodule_is_read_or_refused(proposal, tmp_path_factory):
    clone = made.skill(proposal.registry / "sources", "vendored")
    git("init", "-q", cwd=clone)
    commit(clone)
    assert ("release", "cartridge org.example/vendored@1.0.0") in proposal.check()
    commit()
    clone.rename(tmp_path_factory.mktemp("away") / "vendored")
    clone.mkdir()
    proposal.check(errors=["link-outside"])


def test_the_pipelines_own_files_are_shown_and_its_output_stays_free(proposal, cli, tmp_path):
    cli("init", "registry", "--ci", "github")
    assert proposal.check()["pipeline", ".github/workflows/cartex-gate.yml"]["needs_review"]
    made.write(tmp_path, {"dist/exchange/index.html": ""})
    proposal.check(errors=["output-exists"])


def test_attributes_cant_change_a_published_files_bytes(proposal, team, tmp_path):
    team.add(made.signed(made.workflow()))
    proposal.merge()
    made.write(tmp_path, {".gitattributes": "*.cal.json eol=crlf\n"})
    proposal.check(errors=["published-changed"])


def test_a_base_that_has_moved_on_is_merged_line_by_line(proposal, team, monkeypatch):
    def edit(branch, old, new):
        git("checkout", "-q", branch)
        file = proposal.registry / "sources/review/SKILL.md"
        file.write_text(file.read_text().replace(old, new))
        commit()

    edit("main", "Reviews a change.", "Reviews any change.")
    edit("proposal", "Read it twice.", "Read it once.")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(time.time())))
    effect = proposal.check("--bump")["release", "cartridge org.example/review@1.0.1"]
    git("merge", "-q", "main")
    assert team.run("add", "--bump", "--json").json["digest"] == effect["after"]["trialDigest"]
    git("reset", "-q", "--hard", "HEAD~1")
    git("clean", "-qfd")
    edit("proposal", "Reviews a change.", "Reviews no change.")
    assert proposal.check("--bump", errors=["merge-conflict"]) == {}
    assert not proposal.report["compared"]


def test_a_pull_request_can_repair_a_base_that_does_not_build(proposal):
    made.write(proposal.registry, {"sources/broken.json": "{"})
    proposal.merge()
    (proposal.registry / "sources/broken.json").unlink()
    assert list(proposal.check()) == [("file", "registry/sources/broken.json")]


def test_strangers_text_stays_text_and_cant_crowd_out_an_effect(proposal, team, monkeypatch):
    text = "x` <img src=x> [a](b) @all\n::error::no ##[error] \x1b[2J\u202e"
    proposal.set(f"description = {json.dumps(text)}")
    names = [f"{number}.txt" for number in range(60)] + [text]
    made.write(proposal.registry, dict.fromkeys(names, ""))
    assert proposal.check()["setting", "setting description"]["after"] == {"value": text}
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    out = team.run("gate", "--base", "main", "--annotations").out
    assert all(line.isprintable() and not line.startswith("::error") for line in out.split("\n"))
    summary = Path("summary.md").read_text()
    html = pyromark.html(summary)
    assert [tag for tag in ("<img", "<a", "##[") if tag in html] == []
    assert html.count("is added") == len(names)


def test_a_pull_request_cannot_bring_its_own_base(proposal):
    """Git takes a folder with these files for a repository, whose `main` the author then chooses."""
    proposal.team.run("trust", "add", "third.pub", "--publisher", "org.stranger")
    commit()
    honest = proposal.check()
    assert honest
    for name in ("objects", "refs"):
        shutil.copytree(Path(".git", name), proposal.registry / name)
    files = {
        "HEAD": "ref: refs/heads/main\n",
        "refs/heads/main": git("rev-parse", "HEAD") + "\n",
        "config": "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = ..\n",
    }
    made.write(proposal.registry, files)
    commit()
    assert honest.keys() <= proposal.check().keys()
