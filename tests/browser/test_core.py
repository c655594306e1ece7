"""The rest of the core gives the same results in Chromium as on the device."""

import json

import pytest

import cartex
from cartex.author.unsigned_rows import with_credentials
from cartex.core.artifacts.reading import read_artifact
from cartex.core.level import status
from cartex.core.level.issue import Outcomes, issue
from cartex.core.level.proof import with_proof
from support import made
from support.explorer import random_formula, random_plan, seeded, written
from support.levels import ISSUER, outcomes
from support.oacs import COMPANIONS, conformance_cases
from support.pages import core
from support.stems import STEMS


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


@pytest.mark.parametrize(("padding", "state"), [(0, "proven"), (1_000_000, "invalid")])
def test_the_signature_on_a_level_is_checked(workbench, cartridge, padding, state):
    key, when = made.OTHER_KEY, "2020-01-01T00:00:00Z"
    subject = cartex.verify(cartridge)
    entry = status.RevocationBit("https://verifier.example.com/status/1", 0)
    credential = issue(Outcomes.read(outcomes(subject.digest)), subject, ISSUER, entry, key, when)
    credential["proof"]["proofValue"] += "z" * padding
    status_list = status.status_list(entry.list_url, ISSUER, bytes(status.MIN_LIST_BYTES), 1, when)
    files = {
        "artifact": with_credentials(cartridge, read_artifact(cartridge), [credential]),
        "trust": made.trust_registry(key, publisherId="com.example.verifier"),
        "status": json.dumps(with_proof(status_list, key, when)).encode(),
    }
    assert [level["state"] for level in core(workbench, "inspect", files)["levels"]] == [state]


def test_each_script_gets_the_same_stems_as_on_the_device(workbench, tmp_path):
    words = " ".join(STEMS)
    cartridge = made.packed(made.skill(tmp_path, body=words))
    (hit,) = core(workbench, "find", {"artifact": cartridge}, query=f"{words} ")
    assert {part["word"]: part["term"] for part in hit["explanation"] if part["word"]} == STEMS


def test_an_encrypted_capsule_verifies_without_a_key(workbench, cli, tmp_path):
    made.write(tmp_path, {"notes.md": "Quokka.", "to.pub": made.OTHER_KEY.public.pem})
    cli("capsule", "bundle", "notes.md", "-o", "c", "--publisher", made.PUBLISHER, "--to", "to.pub")
    report = core(workbench, "inspect", {"artifact": (tmp_path / "c").read_bytes()})
    assert (report["integrity"], report["keyid"]) == ("intact", made.KEY.public.keyid)
    assert "Quokka" not in json.dumps(report)
