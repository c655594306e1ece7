"""What Cartex writes for ACX's kinds, ACX's own tools accept."""

import json
import os
from pathlib import Path

import jsonschema

from support import made
from support.outside import acx


def test_the_reference_accepts_the_starter_registry(starter, tmp_path):
    registry = made.copy_writable(starter.parent / "registry", tmp_path / "registry")
    acx("tools/build-registry-index.mjs", "--registry", registry)
    ours, theirs = (
        json.loads(p.read_text()) for p in (starter / "data/index.json", registry / "index.json")
    )
    for group in ("cartridges", "workflows", "agentGraphs"):
        assert (
            sorted(e["digest"] for e in ours[group])
            == sorted(e["digest"] for e in theirs[group])
            != []
        )
    schema = Path(os.environ["ACX_REFERENCE"], "schemas/registry-index.schema.json")
    jsonschema.validate(ours, json.loads(schema.read_text()))


def test_the_reference_verifies_and_loads_a_cartridge_of_awkward_skills(tmp_path):
    files = {
        "__init__.py": "",
        "a/.env.example": "A=",
        "twin1": "same",
        "twin2": "same",
        "说明.md": "x",
    }
    folder = made.skill(
        tmp_path,
        files=files | {"SKILL.md": "\ufeff---\r\nname: Review\r\nhooks: [a]\r\n---\r\nGo."},
    )
    made.write(tmp_path, {"c.acx": made.packed(folder)})
    assert "portable" in acx("src/cli.mjs", "verify", "c.acx").stdout
    assert "CLEAN" in acx("src/cli.mjs", "spec", "c.acx").stdout
    acx("src/cli.mjs", "load", "c.acx", "--skills-dir", "skills")
    assert (tmp_path / "skills/review/SKILL.md").read_text().startswith("---\nname: review\n")
