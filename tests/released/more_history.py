"""Use the commands that came after the first release, so that each writes what users keep.

`history.py` covers the first release's commands. These files are stored apart, in `more-files/`.
"""

import hmac
import json
import shutil

from released import inputs, stored
from support import bank, made, plugins
from support.model_signing import Holder

POLICY = """\
[allow]
licenses = ["Apache-2.0", "MIT"]

[deny]
facts = ["hook"]

[[exceptions]]
artifact = "org.example/ship-it"
rule = "hook"
reason = "Its hooks were reviewed."
expires = 2999-01-01
"""
MARKETPLACE = {"name": "theirs", "plugins": [{"name": "Ship.it", "source": "./plugins/ship"}]}
BENCHMARK = {
    "schemaVersion": "cartex.benchmark/1",
    "id": "sums",
    "version": "1",
    "heldOut": [
        {
            "id": "first",
            "difficulty": 12.5,
            "prompt": "Add the numbers in a.txt.",
            "files": {"a.txt": "1 2"},
            "checks": [{"type": "contains_phrase", "phrase": "3"}],
        }
    ],
}
JOURNAL_KEY = bytes(32)
"""It stands in for the secret key of the recorded run, which is not stored."""


def write_files(cartex, root):
    """Fill `root`. `cartex` runs one command line of the release there."""
    _write_repository(root)
    _republish(cartex, root)
    _install(cartex, root)
    _take_down(cartex)
    _remember(cartex)
    _interrupt_plan(cartex, root)
    made.write(root, {"notes.md": "The spare key is with the caretaker.\n"})
    cartex(
        "capsule bundle notes.md -o handover.capsule.json --publisher org.example --to tests.pub"
    )
    made.write(root, {"benchmark.json": BENCHMARK})
    sealed = cartex("level seal benchmark.json --to tests.pub -o benchmark.age --json")
    made.write(root, {"benchmark-digests.json": sealed})

    for folder in ("theirs/.git", "device/cache"):
        shutil.rmtree(root / folder)
    stored.insert_placeholders(root)


def _write_repository(root):
    """Write someone else's repository, with a plugin, a marketplace and a signed folder."""
    theirs, authority = root / "theirs", Holder("Example Root", ca=True)
    for name in ("greeter", "leaky"):
        made.skill(theirs / "skills", name, body=f"This is {name}.\n")
    plugins.folder(theirs / "plugins/ship")
    Holder("Example Author", authority).sign(made.skill(theirs / "signed", "vouched"))
    files = {"LICENSE": inputs.LICENSE, ".claude-plugin/marketplace.json": MARKETPLACE}
    made.write(theirs, files)
    made.write(root, {"root.crt": authority.pem, "tests.pub": made.KEY.public.pem})
    stored.commit_repository(root)


def _republish(cartex, root):
    cartex("init registry --name Team --publisher org.example")
    with (root / "registry/cartex.toml").open("a") as settings:
        settings.write("\nsite = false\n")
    made.write(root, {"registry/cartex-policy.toml": POLICY})
    cartex(f"upstream add theirs {stored.GIT_URL} --ref main --exclude signed")
    cartex(f"upstream add signed {stored.GIT_URL} --include signed --certificate root.crt")
    cartex("build --bump --out exchange")


def _install(cartex, root):
    """Write a lock of version 3 in the project, and a global one of version 2."""
    made.write(root, {"project/cartex-policy.toml": POLICY})
    shutil.copytree(root / "theirs/signed/vouched", root / "project/.agents/skills/vouched")
    shutil.copy(
        root / "registry/cartridges/org.example/leaky/1.0.0/cartridge.acx", root / "leaky.acx"
    )
    cartex("source add team exchange")
    cartex("adopt --host codex", cwd="project")
    cartex("install org.example/ship-it --dir plugins", cwd="project")
    cartex(f"install --git {stored.GIT_URL} --skill greeter --host codex", cwd="project")
    cartex("install org.example/leaky --host codex --global")


def _take_down(cartex):
    cartex("status org.example/leaky@1.0.0 --takedown --reason 'It held an address.'")
    cartex("build --out exchange")
    cartex("audit --global", status=1)  # The device learns of the takedown.


def _remember(cartex):
    def run(line):
        return json.loads(cartex(f"memory {line} --json"))["id"]

    first = run("propose memory.json 'Refunds need two approvals.'")
    run(f"accept memory.json {first}")
    run(f"correct memory.json {first} 'Refunds need three approvals.'")
    run(f"forget memory.json {first}")
    run("propose memory.json 'Deploy on Fridays.'")


def _interrupt_plan(cartex, root):
    """Leave a run whose second step is unknown, and whose third needs a result of the first."""
    steps = [bank.step("a"), bank.step("b", "a"), bank.step("c", "b", {"value": "$a.key"})]
    scratch = {
        "mcp.json": {"mcpServers": {"bank": bank.server()}},
        "faults.json": {"after b": "kill server"},
    }
    made.write(root, scratch | {"plan.json": {"plan": "pay", "steps": steps}})
    cartex(" ".join(bank.RUN), status=1)
    for name in (*scratch, "calls.jsonl", "after b.done"):
        (root / name).unlink()

    (key,) = root.glob("device/state/cartex/plan-runs/*/key")
    journal = (root / "journal").read_text()
    assert _authenticated(journal, key.read_bytes()) == journal, "The format has changed."
    made.write(root, {"journal": _authenticated(journal, JOURNAL_KEY)})
    key.unlink()


def _authenticated(journal, key):
    """Return the journal as the release would have written it with `key`."""
    lines, mac = [], ""
    for record in map(json.loads, journal.splitlines()):
        del record["mac"]
        mac = hmac.digest(key, f"{mac}{json.dumps(record)}\n".encode(), "sha256").hex()
        lines.append(json.dumps(record | {"mac": mac}) + "\n")
    return "".join(lines)
