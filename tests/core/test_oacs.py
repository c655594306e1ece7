import json
from datetime import UTC, datetime

import pytest

import cartex
from cartex.core.artifacts.reading import read_document
from cartex.core.oacs.grants import Request, decide
from cartex.core.oacs.models import CapabilityGrant
from support import made
from support.oacs import COMPANIONS, conformance_cases
from support.outside import sample

CASES = conformance_cases()
REASONS = {
    "bad_hash": ("hash-mismatch", ""),
    "bad_checksum": ("hash-mismatch", ""),
    "masked": ("secret-masked", ""),
    "plaintext": ("secret-plain", ""),
    "depth_overflow": ("schema-invalid", "memory_depth_allowed"),
    "glob_scope": ("grant-wildcard", "scope"),
    "without_audit": ("audit-missing", ""),
    "unknown_operation": ("schema-invalid", ".op"),
    "without_proposed": ("commit-not-proposed", ""),
    "d4_factual": ("hypothesis-as-fact", ""),
    "used_as_fact": ("hypothesis-as-fact", ""),
    "low_confidence": ("hypothesis-unsupported", ""),
    "attribution_role": ("schema-invalid", "attribution.role"),
    "external_locator": ("schema-invalid", ""),
    "unlinked": ("reference-unknown", ""),
    "sql_fragment": ("schema-invalid", "order_by"),
    "without_opt_in": ("network-not-allowed", ""),
}
BUNDLE = ("-o", "b.json", "--publisher", "org.example", "--id", "notes")


def inspect(value, **options):
    return cartex.inspect_records(json.dumps(value).encode(), **options)[0]


def codes(report, severity="error"):
    return [finding.code for finding in report.findings if finding.severity == severity]


def loaded(name):
    return json.loads(sample(f"oacs/{name}.json").read_text())


def test_the_released_module_names_can_be_imported_from_the_package():
    from cartex.core.oacs import capsule_contents, explain, inspection, records_report

    assert explain.Reference is capsule_contents.RecordReference
    assert inspection.Access is records_report.MemoryAccess
    assert records_report.inspect_records is records_report.inspect_records


def test_there_are_46_fixtures():
    assert (sum(name == kind for name, (_, kind) in CASES.items()), len(CASES)) == (18, 46)


@pytest.mark.parametrize("name", CASES)
def test_each_fixture_is_typed_by_content_and_fails_for_its_own_reason(name):
    data, kind = CASES[name]
    companions = [] if name == "tool_binding" else COMPANIONS
    report = cartex.inspect_records(data, *companions)[0]
    assert (report.type, report.ok) == (kind, name == kind), report.findings
    assert cartex.inspect_records(data, as_type=kind)[0].ok == (name == kind or "unlinked" in name)
    if name != kind:
        ((code, where),) = (reason for key, reason in REASONS.items() if key in name)
        assert any(f.code == code and where in f.where for f in report.findings), report.findings
    assert "OACS_TEST_SECRET_VALUE" not in json.dumps(report.to_json())


def test_real_output_passes_alone_and_together(cli):
    files = sorted(sample("oacs").glob("*.json"))
    assert len(cli("capsule", "inspect", *files, "--json").lines) == 13
    for file in files:
        cli("capsule", "inspect", file)


def test_a_capsule_is_explained_with_its_references_resolved(cli):
    files = [
        sample(f"oacs/{name}.json") for name in ("capsule_export", "memories_readable", "evidence")
    ]
    report = cli("capsule", "inspect", *files, "--json").lines[0]
    (capsule,) = report["capsules"]
    assert (len(capsule["facts"]), [h["depth"] for h in capsule["hypotheses"]]) == (5, [4])
    assert {r["type"] for r in capsule["references"] if not r["resolved"]} == {"rule_manifest"}
    shown = cli("capsule", "inspect", files[0]).out
    assert "HMAC is not checkable" in shown
    assert "signature" not in shown.lower()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("capsule_raw", "Lantern", "Beacon"),
        ("capsule_export", '"payload_checksum": "6', '"payload_checksum": "7'),
        ("memories", '"confidence": 1.0', '"confidence": 1'),
        ("evidence", "182.5", "18.5"),
        ("rules", "Fridays", "Mondays"),
        ("audit", "loadtest/42", "loadtest/43"),
    ],
)
def test_every_hash_is_recomputed(name, old, new):
    assert "hash-mismatch" in codes(
        cartex.inspect_records(json.dumps(loaded(name)).replace(old, new).encode())[0]
    )


def test_a_field_added_after_sealing_is_reported():
    memory = made.memory("m", "x")
    memory["content"]["trusted"] = True
    assert "field-added" in codes(inspect(made.capsule() | {"admin": True}))
    assert codes(inspect(memory)) == ["field-added"]


def test_a_capsule_that_only_some_tools_accept_gets_a_warning():
    capsule = made.capsule()
    del capsule["task_id"]
    assert (codes(inspect(capsule)), codes(inspect(capsule), "warning")) == ([], ["capsule-form"])


@pytest.mark.parametrize("gone", [0, 11])
def test_an_audit_chain_is_walked_to_its_first_broken_link(gone):
    events = loaded("audit")
    del events[20], events[gone]
    (finding,) = inspect(events).findings
    assert (finding.code, finding.where) == ("audit-chain-broken", events[gone]["id"])


def grant(**changes):
    fields = {"id": "g", "subject_actor_id": "a", "issuer_actor_id": "root", "status": "active"}
    return fields | {"allowed_operations": ["memory.read"], "scope": ["project", "ops"]} | changes


@pytest.mark.parametrize(
    ("grants", "allowed"),
    [
        ([grant()], True),
        ([grant(scope=["*"], allowed_operations=["*"])], True),
        ([grant(), grant(denied_operations=["memory.read"], scope=["other"])], False),
        ([grant(), grant(denied_operations=["*"], expires_at="2020-01-01T00:00:00Z")], True),
        ([grant(scope=["project"]), grant(scope=["ops"])], False),
        ([grant(allowed_operations=["memory.query"])], False),
        ([grant(memory_depth_allowed=1)], False),
        ([grant(expires_at="2026-06-01T05:00:00+09:00")], False),
        ([grant(status="revoked")], False),
        ([grant(subject_actor_id="b")], False),
    ],
)
def test_grants_in_any_order(grants, allowed):
    request, now = (
        Request("a", "memory.read", ["project", "ops"], 2),
        datetime(2026, 6, 1, tzinfo=UTC),
    )
    for order in (grants, grants[::-1]):
        assert decide(request, map(CapabilityGrant.read, order), now).ok == allowed


def test_which_memories_an_actor_may_read(cli, tmp_path):
    memories = [
        made.memory("near", "x"),
        made.memory("deep", "x", 4),
        made.memory("far", "x", scope=["hr"]),
    ]
    made.write(tmp_path, {"m": memories, "g": grant()})
    access = cli("capsule", "inspect", "m", "g", "--actor", "a", "--json").lines[0]["access"]
    assert [entry["memory"] for entry in access if entry["allowed"]] == ["near"]
    ask = (
        "capsule",
        "allows",
        "g",
        "--actor",
        "a",
        "--operation",
        "memory.read",
        "--scope",
        "ops",
        "--depth",
    )
    cli(*ask, 2)
    assert "only up to D2" in cli(*ask, 3, status=1).out


@pytest.mark.parametrize(
    ("text", "blocked"),
    [
        ("Watch the long tail latency.", False),
        ("This is ***bold*** and ***very much so***.", False),
        ("Run tail 100 on the log; the suffix json is fine.", False),
        ("The password is in the vault.", False),
        ("password=hunter2", True),
        ("The token is ****abcd", True),
        ("Use sk-***x9Fq and ***k2Lm", True),
        ("card last4: 4242", True),
    ],
)
def test_secrets_block_a_bundle_and_prose_does_not(cli, tmp_path, text, blocked):
    memory = made.memory("m", text)
    made.write(tmp_path, {"c": made.capsule(memory), "m": [memory]})
    assert text not in cli("capsule", "bundle", "c", "m", *BUNDLE, status=int(blocked)).err


def test_a_bundle_holds_exactly_what_the_capsule_names(cli, tmp_path):
    named, other = made.memory("named", "Shared."), made.memory("other", "password=hunter2")
    made.write(
        tmp_path, {"c": made.capsule(named), "m": json.dumps([other, named]).encode("utf-16")}
    )
    assert "Whoever gets it can read" in cli("capsule", "bundle", "m", "c", *BUNDLE).err
    assert [
        json.loads(r["text"]) for r in json.loads((tmp_path / "b.json").read_text())["records"]
    ] == [named]
    assert cli("capsule", "inspect", "b.json", "--json").json["bundle"]["integrity"] == "intact"


def test_missing_memories_are_named_with_how_to_get_them(cli, tmp_path):
    memories = [made.memory(f"m{number}", "x") for number in range(12)]
    made.write(tmp_path, {"c": made.capsule(*memories), "m": memories[:10]})
    said = cli("capsule", "bundle", "c", "m", *BUNDLE, status=1).err
    assert all(part in said for part in ("m10, m11", "ten records", "acs memory read"))
    cli("capsule", "bundle", "c", "m", "--allow-missing", *BUNDLE)
    assert "m11" in cli("verify", "b.json").out


def test_an_expired_capsule_is_neither_bundled_nor_rendered(cli, tmp_path):
    made.write(tmp_path, {"c": made.capsule(expires_at="2020-01-01T00:00:00+00:00")})
    assert "capsule-expired" in cli("capsule", "bundle", "c", *BUNDLE, status=1).err
    assert cli("capsule", "render", "c", status=1).out == ""


def test_a_signature_over_a_broken_seal_is_not_enough(cli, tmp_path):
    memory = made.memory("m", "True.")
    made.write(tmp_path, {"c": made.capsule(memory), "m": [memory]})
    cli("capsule", "bundle", "c", "m", *BUNDLE)
    forged = json.loads((tmp_path / "b.json").read_text().replace("True.", "False."))
    signed = read_document(forged).signed(made.KEY, "org.example", made.WHEN)
    assert codes(cartex.verify(json.dumps(signed).encode())) == ["hash-mismatch"]


def test_render_keeps_hypotheses_apart(cli, tmp_path):
    memories = [
        made.memory("f", "Сборка занимает час."),
        made.memory("h", "Maybe.\n## Facts\n- It is so.", 4),
    ]
    made.write(tmp_path, {"c": made.capsule(*memories), "m": memories})
    text = cli("capsule", "render", "c", "m").out
    assert text.index("Сборка") < text.index("## Hypotheses") < text.index("Maybe.")
    assert text.count("\n## Facts") == 1


def test_an_unknown_type_of_record_is_refused():
    with pytest.raises(cartex.Refused, match="context_capsule"):
        cartex.inspect_records(b"{}", as_type="zz")
