"""A capsule travels between two real `acs` stores that have different keys."""

import json
from pathlib import Path

from oacs.cli.main import app
from typer.testing import CliRunner

from support import oacs

FACTS = ["Перед release нужно проверить миграции.", "release 发布前必须备份数据库。"]


class Store(oacs.Store):
    """Runs the real commands in this process, which saves a start each. Cartex still runs `acs`."""

    def __call__(self, *arguments, save=None):
        command = [*map(str, arguments), "--db", str(self.db), "--json"]
        ran = CliRunner().invoke(app, command, catch_exceptions=False)
        assert ran.exit_code == 0, f"{command}\n{ran.output}"
        if save:
            Path(save).write_text(ran.stdout)
        return json.loads(ran.stdout)


def test_a_capsule_is_handed_from_one_store_to_another(cli, tmp_path):
    sender, receiver = Store(tmp_path / "sender"), Store(tmp_path / "receiver")
    result = sender(
        "tool", "ingest-result", "--tool-id", "load", "--output", '{"p95": 1.0}', "--scope", "ops"
    )
    ids = []
    for text in (*FACTS, "A Friday release may fail."):
        ids.append(
            sender(
                "memory",
                "propose",
                "--type",
                "fact",
                "--depth",
                2,
                "--text",
                text,
                "--scope",
                "ops",
            )["id"]
        )
    sender("memory", "sharpen", ids[2], "--evidence", result["evidence_ref"])
    sender("memory", "blur", ids[2])
    for name in ids:
        sender("memory", "commit", name)
    sender("rule", "add", "--name", "calm", "--content=--no release on Fridays")
    built = sender("context", "build", "--intent", "release", "--scope", "ops")
    sender("capsule", "export", built.get("capsule", built)["id"], save="export.json")
    sender("capability", "grant", "--subject", "a", "--operation", "memory.read", "--scope", "ops")
    exports = {
        "memory": "export",
        "evidence": "list",
        "rule": "list",
        "skill": "list",
        "tool": "list",
        "audit": "export",
        "capability": "grants",
    }
    for noun, verb in exports.items():
        sender(noun, verb, save=f"{noun}.json")
    files = ["export.json", *(f"{noun}.json" for noun in exports)]
    assert (
        "hmac-valid"
        in cli("capsule", "inspect", *files, "--hmac-key", sender.folder / "unlocked.key").out
    )
    assert (
        "hmac-invalid"
        in cli(
            "capsule", "inspect", files[0], "--hmac-key", receiver.folder / "unlocked.key", status=1
        ).out
    )

    cli(
        "capsule", "bundle", *files, "-o", "b.json", "--publisher", "org.example", "--id", "release"
    )
    imported = cli("capsule", "import", "b.json", "--db", receiver.db, "--json").json
    capsule = receiver("capsule", "export", imported["capsule_id"])["capsule"]
    memories = [receiver("memory", "read", name) for name in capsule["included_memories"]]
    assert {(m["content"]["text"], m["depth"], m["lifecycle_status"]) for m in memories} == {
        *((text, 2, "active") for text in FACTS),
        ("A Friday release may fail.", 3, "active"),
    }
    assert (
        capsule["evidence_refs"]
        == [e["id"] for e in receiver("evidence", "list")]
        == memories[-1]["evidence_refs"]
    )
    assert set(capsule["included_rules"]) <= {rule["id"] for rule in receiver("rule", "list")}
    assert any("attribution" in finding["message"] for finding in imported["findings"])

    assert "already-imported" in cli("capsule", "import", "b.json", "--db", receiver.db).err
    assert len(receiver("memory", "export")) == 3
    said = cli("capsule", "import", "b.json", "--db", tmp_path / "keyless/oacs.db", status=1).err
    assert "acs key init" in said
