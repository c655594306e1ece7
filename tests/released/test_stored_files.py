"""What a release wrote opens, whole, under today's code."""

import pytest

ARTIFACTS = {
    "review.acx": "cartridge",
    "loop.cal.json": "workflow",
    "team.agent-graph.json": "graph",
    "handover.capsule.json": "capsule",
    "billing.plan.json": "plan",
}


@pytest.mark.parametrize(("name", "kind"), ARTIFACTS.items())
def test_an_artifact_of_each_kind_verifies(cli, files, name, kind):
    report = cli("verify", f"artifacts/{name}", "--signer", "keys/author.pub", "--json").json
    assert (report["kind"], report["integrity"], report["ok"]) == (kind, "intact", True)
    assert (report["publisher"], report["id"]) == ("org.example", name.partition(".")[0])


def test_the_exchange_verifies(cli, files):
    report = cli("verify", "exchange", "--signer", "keys/operator-2.pub", "--json").json
    assert (report["kind"], report["integrity"]) == ("exchange", "intact")


def test_the_receipts_list_what_is_installed(cli, files, monkeypatch):
    monkeypatch.chdir("project")
    assert {(row["id"], row["version"]) for row in cli("list", "--json").lines} == {
        ("review", "1.0.0"),
        ("formatter", "1.0.0"),
        ("outdated", "1.0.0"),
    }
