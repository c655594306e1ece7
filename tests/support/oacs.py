"""OACS's conformance fixtures, from the installed `oacs` package, and real `acs` stores."""

import importlib.util
import json
from pathlib import Path

from support.outside import run

FIXTURES = Path(importlib.util.find_spec("oacs").origin).parents[1] / "conformance"
COMPANIONS = [
    (FIXTURES / "fixtures" / name).read_bytes()
    for name in ("evidence_ref.json", "tool_binding.json")
]


def conformance_cases():
    """name -> (the record's bytes, its schema's name). No file name reaches Cartex."""
    cases = {
        path.stem: (path.read_bytes(), path.stem)
        for path in sorted(FIXTURES.glob("fixtures/*.json"))
    }
    for path in sorted(FIXTURES.glob("negative/*.json")):
        case = json.loads(path.read_text())
        cases[path.stem] = (
            json.dumps(case["payload"]).encode(),
            case["schema"].removesuffix(".schema.json"),
        )
    return cases


class Store:
    def __init__(self, folder):
        self.folder, self.db = folder, folder / "oacs.db"
        self("init")
        self("key", "init")

    def __call__(self, *arguments, save=None):
        printed = run("acs", *arguments, "--db", self.db, "--json").stdout
        if save:
            Path(save).write_text(printed)
        return json.loads(printed)
