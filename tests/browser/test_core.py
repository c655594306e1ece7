"""The rest of the core gives the same results in Chromium as on the device."""

import json

import cartex
from support import made
from support.explorer import random_formula, random_plan, seeded, written
from support.oacs import COMPANIONS, conformance_cases
from support.pages import core


def without_sections(report):
    return {key: value for key, value in report.items() if key != "sections"}


def test_plans_and_workflows(workbench):
    files = [json.dumps(made.workflow()).encode(), b"plan: p\nsteps:\n  - actoin: x", b"plan: [\n"]
    for rng in seeded(40):
        plan = random_plan(rng)
        files.append(
            json.dumps(plan | {"properties": {"f": written(random_formula(rng, plan))}}).encode()
        )
    for data in files:
        assert core(workbench, "check", {"artifact": data}) == cartex.check_plan(data).to_json()


def test_the_46_oacs_fixtures(workbench, cli, tmp_path):
    cases = conformance_cases()
    assert len(cases) == 46
    for data, _ in cases.values():
        files = {str(number): content for number, content in enumerate((data, *COMPANIONS))}
        made.write(tmp_path, files)
        expected = cli("capsule", "inspect", *files, "--json", status=None).lines[0]
        assert {"path": "0"} | without_sections(core(workbench, "records", files)[0]) == expected
