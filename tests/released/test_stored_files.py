"""What a release wrote opens, whole, under today's code. `history.py` says how it was written."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

import cartex
from support import made
from support.oci import docker_registry

ARTIFACTS = {
    "review.acx": "cartridge",
    "loop.cal.json": "workflow",
    "team.agent-graph.json": "graph",
    "handover.capsule.json": "capsule",
    "billing.plan.json": "plan",
}
STATUSES = {
    "org.example/review@1.0.0": "active",
    "org.example.tools/formatter@1.0.0": "deprecated",
    "org.example.tools/outdated@1.0.0": "withdrawn",
    "org.example.tools/leaky@1.0.0": "withdrawn",
    "org.example.lost/greeter@1.0.0": "withdrawn",
}
CODEBASE = "git@example.org:team/shop.git"


def read_json(path):
    return json.loads(Path(path).read_bytes())


def keyid(name):
    """The id of a stored public key, as the release wrote it in the registry."""
    pem = Path(f"keys/{name}.pub").read_text()
    keys = read_json("registry/cartex-keys.json")["keys"]
    keys += read_json("registry/trust-registry.json")["keys"]
    (found,) = {key["keyid"] for key in keys if key["publicKeyPem"] == pem}
    return found


def codes(report):
    return {finding["code"] for finding in report["findings"]}


def versions(rows):
    return {row["id"]: row["version"] for row in rows}


def catalog(exchange):
    """Map each release in an Exchange's catalog to its entry."""
    shards = map(read_json, exchange.glob("data/catalog/*.json"))
    releases = (entry for shard in shards for entry in shard.get("releases", ()))
    return {f"{entry['publisher']}/{entry['id']}@{entry['version']}": entry for entry in releases}


@pytest.mark.parametrize(("name", "kind"), ARTIFACTS.items())
def test_an_artifact_verifies_with_the_digest_that_the_release_listed(cli, files, name, kind):
    trust = ("--trust", "registry/trust-registry.json", "--require", "trusted")
    report = cli("verify", f"artifacts/{name}", *trust, "--json").json
    assert (report["kind"], report["integrity"], report["findings"]) == (kind, "intact", [])
    listed = catalog(files / "exchange")[f"org.example/{name.partition('.')[0]}@1.0.0"]
    assert (report["id"], report["digest"]) == (listed["id"], listed["digest"])
    assert (report["keyid"], report["signed_at"]) == (keyid("author"), listed["signedAt"])


def test_the_library_reads_what_each_artifact_holds(files):
    def inspect(name):
        report = cartex.inspect(
            (files / "artifacts" / name).read_bytes(),
            trust=(files / "registry/trust-registry.json").read_bytes(),
            now=datetime(2200, 1, 1, tzinfo=UTC),
        )
        assert (report.ok, report.trust) == (True, cartex.Trust.TRUSTED)
        return report

    review, workflow, graph, capsule, plan = map(inspect, ARTIFACTS)
    assert (review.card.license, review.card.tags) == ("Apache-2.0", ("billing",))
    assert ("host", "ci.example.org") in {(fact.kind, fact.detail) for fact in review.facts}
    assert [skill.name for skill in review.contents.skills] == ["review"]
    assert [file.path for file in review.contents.knowledge] == ["handbook.md"]
    assert [memory.title for memory in review.contents.memories] == ["Small changes"]
    assert [item.task_type for item in review.contents.capabilities] == ["review"]
    assert workflow.properties["no-deadlock"].verdict is cartex.Verdict.PASS
    assert len(graph.contents.actors) == len(graph.contents.routes) == 2
    assert capsule.contents.facts[0].text == "Back up the database before each release."
    assert plan.properties["confirmed-first"].verdict is cartex.Verdict.PASS


def test_the_level_credential_is_proven(cli, files):
    issuer = ("--issuer", "keys/verifier.pub", "--status", "levels/status.json")
    level = cli("level", "verify", "artifacts/review.acx", "levels/level.json", *issuer, "--json")
    assert (level.json["state"], level.json["level"]) == ("proven", 22)


def test_the_registry_keeps_its_statuses_and_keys(cli, files):
    statuses = {name: cli("status", name, "--json").json for name in STATUSES}
    assert {name: status["status"] for name, status in statuses.items()} == STATUSES
    assert statuses["org.example.tools/leaky@1.0.0"]["takedown"]
    assert statuses["org.example.tools/outdated@1.0.0"]["reason"] == "Its advice is wrong."

    keys = {key["publicKeyPem"]: key for key in cli("trust", "list", "--json").lines}
    author, stolen, rotated = (
        keys[Path(f"keys/{name}.pub").read_text()] for name in ("author", "stolen", "tools-2")
    )
    assert author["namespaceProof"]["method"] == "dns-txt"
    assert (stolen["status"], stolen["revocationReason"]) == ("revoked", "key-compromise")
    assert (rotated["status"], rotated["rotatedFrom"]) == ("active", keyid("tools-1"))


def test_the_registry_builds_the_same_catalog_under_a_new_key(cli, files):
    registry, stored_catalog = made.snapshot(files / "registry"), catalog(files / "exchange")
    built = cli("build", "--out", "exchange", "--json").json
    assert (built["artifacts"], built["keyid"]) == (10, made.KEY.public.keyid)
    assert made.snapshot(files / "registry") == registry, "The sources are already released."
    cli("verify", "exchange", "--signer", "keys/tests.pub")

    rebuilt = catalog(files / "exchange")
    assert rebuilt.keys() == stored_catalog.keys()
    for name, entry in stored_catalog.items():
        assert {key: rebuilt[name][key] for key in entry} == entry


def test_the_exchange_verifies_and_mirrors_byte_for_byte(cli, files):
    report = cli("verify", "exchange", "--signer", "keys/operator-2.pub", "--json").json
    assert report["digest"] == read_json("exchange/exchange.json")["integrity"]["digest"]
    cli("mirror", "team", "copy")
    assert made.snapshot(files / "copy") == made.snapshot(files / "exchange")


def test_the_exchange_answers_searches(cli, files):
    def search(*query):
        return versions(cli("search", *query, "--in", "team", "--json", status=None).lines)

    assert search("currencies") == {"review": "1.1.0"}
    assert search("databases") == {"handover": "1.0.0"}
    assert search("kind:workflow") == {"loop": "1.0.0"}
    assert search("outdated") == {}
    assert search("outdated", "--withdrawn") == {"outdated": "1.0.0"}


def test_the_exchange_serves_each_kind_and_refuses_what_is_withdrawn(cli, files):
    for name in ("review@1.0.0", "team", "handover", "billing"):
        cli("get", f"org.example/{name}", "-o", "downloads")
    downloads, artifacts = (made.snapshot(files / name) for name in ("downloads", "artifacts"))
    assert sorted(downloads.values()) == sorted(artifacts.values())
    refusal = cli("install", "org.example.tools/outdated@1.0.0", "--dir", "skills", status=1)
    assert "release-withdrawn" in refusal.err


def test_the_locks_and_receipts_list_and_audit(cli, files, monkeypatch):
    monkeypatch.chdir("project")
    installed = dict.fromkeys(("review", "formatter", "outdated"), "1.0.0")
    assert versions(cli("list", "--json").lines) == installed
    audited = {row["id"]: codes(row) for row in cli("audit", "--json").lines}
    assert (audited["review"], audited["formatter"]) == (set(), {"release-deprecated"})
    assert "key-compromised" in codes(cli("audit", "--global", "--json", status=1).json)

    # Only the receipt knows this skill, because it was installed from a file.
    made.write(files, {"project/.agents/skills/outdated/SKILL.md": "Edited."})
    audited = {row["id"]: codes(row) for row in cli("audit", "--json", status=1).lines}
    assert "install-differs" in audited["outdated"]


@pytest.mark.parametrize("lost", ["exchange", "device/cache"])
def test_the_lock_restores_the_same_files(cli, files, monkeypatch, lost):
    skills = [files / "project/.agents/skills/review", files / "outside-skills/formatter"]
    before = [made.snapshot(skill) for skill in skills]
    lock = read_json("project/cartex.lock")
    assert before[0]["scripts/check.sh"][1], "The script is executable."
    for folder in ("project/.agents", "outside-skills", lost):
        shutil.rmtree(folder)
    monkeypatch.chdir("project")
    cli("install", *["--offline"] * (lost == "exchange"))
    assert [made.snapshot(skill) for skill in skills] == before
    for old, new in zip(lock["cartridges"], read_json("cartex.lock")["cartridges"], strict=True):
        assert (new["digest"], new["range"]) == (old["digest"], old["range"])


def test_only_the_placement_record_lets_the_lock_write_outside_its_project(cli, files, monkeypatch):
    for folder in ("outside-skills", "device/state"):
        shutil.rmtree(folder)
    monkeypatch.chdir("project")
    assert "path-unsafe" in cli("install", status=1).err


def test_an_update_follows_the_rotation_and_keeps_edits(cli, files, monkeypatch):
    skill = made.write(files / "project/.agents/skills/review", {"handbook.md": "My notes."})
    monkeypatch.chdir("project")
    assert versions(cli("update", "--json").lines) == {"review": "1.1.0", "formatter": "1.1.0"}
    assert "Check the currency" in (skill / "SKILL.md").read_text()
    assert (skill / "handbook.md").read_text() == "My notes."
    assert "version 1.1.0" in (files / "outside-skills/formatter/SKILL.md").read_text()


def test_uninstall_removes_what_the_receipt_lists(cli, files):
    cli("uninstall", "org.example.lost/greeter", "--global")
    assert not (files / "device/home/.agents/skills/greeter").exists()


def test_the_device_keeps_its_pin_and_refuses_a_key_without_a_handover(cli, files):
    root, source = read_json("exchange/exchange.json"), cli("source", "list", "--json").json
    assert (source["name"], source["keyid"]) == ("team", root["integrity"]["keyid"])
    assert (source["sequence"], source["digest"]) == (root["sequence"], root["integrity"]["digest"])

    for folder in ("registry/rotations", "exchange"):
        shutil.rmtree(folder)
    cli("build", "--out", "exchange")
    assert "exchange-key-changed" in cli("search", "billing", "--in", "team", status=1).err


def test_the_device_remembers_each_publishers_keys(cli, files):
    made.skill(files / "registry/sources", "newcomer")
    made.write(files, {"new.pem": made.OTHER_KEY.pem, "new.pub": made.OTHER_KEY.public.pem})
    cli("trust", "add", "new.pub", "--publisher", "org.example")
    cli("build", "--out", "exchange", "--publisher-key", "new.pem")
    install = ("install", "org.example/newcomer", "--dir", "skills")
    assert "key-new" in cli(*install, status=1).err
    cli(*install, "--accept-key")


def test_the_device_uses_the_memories_that_it_recorded(cli, files):
    rows = cli("memory", "list", "memory/review.acx", "--codebase", CODEBASE, "--json").lines
    assert {row["summary"]: row["state"] for row in rows} == {
        "They get better reviews.": "rom",
        "Taxes are added last.": "usable",
        "Refunds need two approvals.": "usable",
    }


def test_the_push_journal_is_reconciled(cli, restore, tmp_path):
    with docker_registry(tmp_path / "oci") as host:
        (journal,) = restore(registry=host).glob("device/state/cartex/pushes/*/journal.jsonl")
        _, *steps = map(json.loads, journal.read_text().splitlines())
        settled = cli("reconcile", "--json").lines
        assert {step["repository"] for step in settled} == {step["repository"] for step in steps}
        assert {step["state"] for step in settled} == {"FAILED"}
        assert cli("reconcile", "--json").lines == []
