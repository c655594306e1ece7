"""What the Python bridge really returns has the types that the JavaScript is checked against."""

import json
import re
import subprocess

from support import made
from support.outside import ROOT
from support.pages import core

TYPES = ROOT / "wasm/types"
# `json` gives a value its exact type. Unlike a literal, the value may then have extra fields.
PRELUDE = f"""
import type {{ Result }} from {json.dumps(str(TYPES / "bridge.js"))};
type Writable<T> = {{ -readonly [Key in keyof T]: Writable<T[Key]> }};
declare function json<const T>(value: T): Writable<T>;
"""


def type_errors(folder, results):
    """Return what `tsc` prints about pairs of an operation's name and its result."""
    lines = [f'json({json.dumps(value)}) satisfies Result<"{name}">;' for name, value in results]
    config = {
        "extends": str(TYPES / "tsconfig.base.json"),
        "compilerOptions": {"types": []},
        "files": ["results.ts"],
    }
    (folder / "results.ts").write_text("\n".join([PRELUDE, *lines]))
    (folder / "tsconfig.json").write_text(json.dumps(config))
    tsc = ROOT / "wasm/node_modules/.bin/tsc"
    done = subprocess.run([tsc, "--project", folder], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_every_operations_results_have_the_declared_type(workbench, starter, cartridge, tmp_path):
    results = []

    def call(operation, files, **options):
        results.append((operation, core(workbench, operation, files, **options)))
        return results[-1][1]

    artifacts = [path for path in (starter / "data/artifacts").rglob("*") if path.is_file()]
    drafts = [path.read_bytes() for path in (ROOT / "site/assets/examples").iterdir()]
    for data in [*(path.read_bytes() for path in artifacts), *drafts, b"", cartridge[:5000]]:
        for operation in ("verify", "lint", "inspect", "check", "role"):
            call(operation, {"artifact": data})
    call("records", {"0": json.dumps([made.memory("m", "A fact.")]).encode(), "1": b"?"})
    inspection = call("inspect", {"artifact": cartridge})
    part = inspection["parts"][0]
    call("part", {"artifact": cartridge}, name=part)
    assert call("view", {"artifact": cartridge}, digest=inspection["digest"], path=part, line=1)
    assert call(
        "find_records", {"artifact": json.dumps(made.memory("m", "A fact.")).encode()}, query="fact"
    )
    call("sarif", {"0": drafts[0]}, entries=[{"name": "a", "findings": [], "error": None}])
    assert call("find", {"artifact": cartridge}, query="twice")

    remix = call("remix_draft", {"artifact": made.signed(made.workflow())})
    call("edit_draft", {}, text=remix, path=["name"], change={"value": "Renamed"})
    call("edit_diagram", {}, text=remix, change={"action": "add-node", "type": "task"})
    for text in (remix, "[", *(data.decode() for data in drafts)):
        if shape := call("review_draft", {}, text=text)["shape"]:
            call("draft_schema", {}, shape=shape)

    top = json.loads((starter / "exchange.json").read_bytes())["search"]
    query = {"top": top, "query": "release", "limit": 100, "include": ["kind:manual"]}
    answer = call("search", {}, **query)
    while "needs" in answer:
        files = {name: (starter / path).read_bytes() for name, path in answer["needs"].items()}
        answer = call("search", files, **query)
    assert {"manual", "cartridge"} <= {hit["kind"] for hit in answer["hits"]}
    assert call("rank", {}, top=top, query="release", include=[])["numbers"]

    operations = re.findall(r"def do_(\w+)", (ROOT / "wasm/bridge.py").read_text())
    assert {name for name, _ in results} == set(operations)
    assert type_errors(tmp_path, results) == ""


def test_a_result_of_another_type_is_reported(workbench, cartridge, tmp_path):
    report = core(workbench, "verify", {"artifact": cartridge})
    assert "integrity" in type_errors(tmp_path, [("verify", report | {"integrity": "fine"})])
