"""Command lines that print JSON from the stored files, and the keys that they print.

The lines of one scenario run in order, on one copy of the files, with the tests' signing key.
`--json` is added to each. A line may start with `cd FOLDER;`, and `!` marks one that exits 1.
"""

import json
from contextlib import ExitStack, contextmanager

from released.nameserver import serving_txt_record
from released.stored import REGISTRY_PLACEHOLDER
from support import made
from support.oci import docker_registry
from support.outside import run
from support.repository import commit, git

_ARTIFACTS = (
    "artifacts/review.acx artifacts/loop.cal.json artifacts/team.agent-graph.json "
    "artifacts/handover.capsule.json artifacts/billing.plan.json"
)
_REVIEW = "registry/cartridges/org.example/review"
_CODEBASE = "--codebase git@example.org:team/shop.git"
_RECORDS = "registry/sources/handover/capsule.json registry/sources/handover/memories.json"
_ISSUER = "--issuer keys/verifier.pub --status levels/status.json"

SCENARIOS = {
    "reading": [
        f"verify {_ARTIFACTS} --trust registry/trust-registry.json",
        "verify exchange",
        "! verify registry/sources/loop.cal.json",
        *(f"inspect {path}" for path in _ARTIFACTS.split()),
        "inspect artifacts/review.acx --agent-card --url https://agent.example.org/",
        f"diff {_REVIEW}/1.0.0/cartridge.acx {_REVIEW}/1.1.0/cartridge.acx",
        f"lint {_ARTIFACTS} registry/sources/loop.cal.json",
        "plan check artifacts/billing.plan.json artifacts/loop.cal.json",
        "! plan check inputs/unsafe.plan.yaml",
        "! plan monitor artifacts/billing.plan.json inputs/events.jsonl",
        "! plan monitor artifacts/billing.plan.json inputs/forbidden-events.jsonl",
        "capsule inspect artifacts/handover.capsule.json",
        f"capsule inspect {_RECORDS} inputs/grant.json --actor reviewer",
        "capsule allows inputs/grant.json --actor reviewer --operation memory.read --scope project",
        "capsule render artifacts/handover.capsule.json",
        f"level verify artifacts/review.acx levels/level.json {_ISSUER}",
        "search billing --in team --explain",
        "search ledger --in artifacts/review.acx",
        "search database --in artifacts/handover.capsule.json",
        "route 'review a change to the billing code' --in team",
        "! route zebra --in team",
        f"memory list memory/review.acx {_CODEBASE}",
        "! harness check artifacts/review.acx --host inputs/host.json",
        "workflow ready artifacts/loop.cal.json --in exchange",
    ],
    "installing": [
        "source list",
        "source add again exchange",
        "cd project; list",
        "cd project; audit",
        "! audit --global",
        "cd project; install",
        "cd project; update --dry-run",
        "cd project; update",
        "cd project; uninstall org.example/review",
        "cd project; install org.example/review --host claude",
        "install artifacts/review.acx --dir from-file",
        "get org.example/team -o downloads",
        "mirror exchange mirrored",
    ],
    "authoring": [
        "keygen new.pem",
        "new skill greeter",
        "pack greeter -o greeter.acx --publisher org.example",
        "pack greeter -o each --each --publisher org.example",
        "sign registry/sources/billing.plan.yaml -o signed.plan.json --publisher org.example",
        f"capsule bundle {_RECORDS} -o new.capsule.json --publisher org.example --id notes",
        "context build refund --in artifacts/review.acx --budget 200",
        f"memory add memory/review.acx 'Prices are in cents.' {_CODEBASE}",
        "memory merge memory/review.acx artifacts/review.acx -o merged.acx",
        "strip memory/review.acx -o stripped.acx",
        "level issue artifacts/review.acx --outcomes inputs/outcomes.json --key new.pem "
        "--issuer did:web:judge.example.net --status new-status.json -o new-level.json",
        "level attach new-level.json --to stripped.acx",
        "inspect stripped.acx",
        "level revoke new-level.json --status new-status.json --key new.pem",
    ],
    "operating": [
        "init second --publisher org.example",
        "new skill registry/sources/welcome",
        "gate --base main",
        "add",
        "status org.example.tools/outdated@1.0.0",
        "status org.example/review@1.0.0 --supersede org.example/review@1.1.0 "
        "--reason 'It checks currencies.' --advisory https://example.org/advice",
        "level attach levels/level.json levels/status.json",
        "! gate --base main",
        "trust list",
        "keygen first.pem",
        "keygen second.pem",
        "trust add first.pub --publisher org.example.new",
        "trust rotate second.pub --key first.pem",
        "trust record --publisher org.example",
        "trust prove keys/author.pub --publisher org.example --nameserver {nameserver}",
        "trust revoke keys/tools-2.pub --reason key-compromise",
        "build --out exchange",
        "trust handover second.pub --key tests.pem",
    ],
    "oci": [
        "reconcile",
        "build --out exchange",
        "push exchange oci://{registry}/team --plain-http",
        "push exchange --layout layout",
        "pull oci://{registry}/team -o pulled --plain-http",
        "pull oci://{registry}/team/cartridges/org.example/review:1.0.0 -o one --plain-http",
    ],
    "acs": ["capsule import artifacts/handover.capsule.json --db store/oacs.db"],
}


@contextmanager
def prepared(scenario, restore, scratch):
    """Set up what a scenario needs, and yield the files' folder and its servers' addresses."""
    with ExitStack() as stack:
        addresses = {"registry": REGISTRY_PLACEHOLDER}
        if scenario == "oci":
            addresses["registry"] = stack.enter_context(docker_registry(scratch / "oci"))
        root = restore(**addresses)
        if scenario == "operating":
            record = json.loads((root / "inputs/txt-record.json").read_bytes())
            addresses["nameserver"] = stack.enter_context(serving_txt_record(record["value"]))
            git("init", "-q", "-b", "main", cwd=root)
            commit(root)
            made.write(root, {"tests.pem": made.KEY.pem})
        if scenario == "acs":
            run("acs", "key", "init", "--db", "store/oacs.db", "--json", cwd=root)
        yield root, addresses


def parse(line):
    """Split a scenario's line into its folder, its command and its exit status."""
    folder, _, command = line.rpartition("; ")
    return {
        "folder": folder.removeprefix("cd ") or ".",
        "command": f"{command.removeprefix('! ')} --json",
        "status": int(command.startswith("! ")),
    }


def key_paths(output):
    """List the keys in JSON Lines, with paths such as `findings[].code`."""

    def walk(value, path):
        if isinstance(value, dict):
            for key, item in value.items():
                yield f"{path}.{key}".removeprefix(".")
                yield from walk(item, f"{path}.{key}")
        elif isinstance(value, list):
            for item in value:
                yield from walk(item, f"{path}[]")

    return sorted({path for line in output.splitlines() for path in walk(json.loads(line), "")})
