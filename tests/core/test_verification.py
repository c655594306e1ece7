import json
import re
from unittest import mock

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

import cartex
from cartex.core.artifacts.cartridge import database
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.manifest import file_object, meta_object, rom_digest
from cartex.core.base.digests import digest_of
from cartex.core.parsing import paths
from support import made, variants
from support.outside import real_artifacts, sample


@pytest.fixture(params=["ours", "real", "ours, read as a large one is"])
def any_cartridge(request, cartridge, monkeypatch):
    if "large" in request.param:
        monkeypatch.setattr(database, "_SMALL", 0)
    return real_artifacts("*.acx")[0].read_bytes() if request.param == "real" else cartridge


@pytest.fixture(params=["ours", "real"])
def any_workflow(request):
    if request.param == "ours":
        return made.signed(made.workflow())
    return real_artifacts("*.cal.json")[1].read_bytes()


def assert_refused(report, code, where):
    assert not report.ok
    assert report.integrity != "intact"
    assert (report.publisher, report.id, report.keyid) == (None, None, None)
    assert any(f.code == code and where in f.where for f in report.findings), report.findings


@pytest.mark.parametrize("name", variants.DAMAGED_CARTRIDGES)
def test_a_damaged_cartridge_is_refused_by_row(name, any_cartridge):
    change, code, where = variants.DAMAGED_CARTRIDGES[name]
    assert_refused(cartex.verify(change(any_cartridge)), code, where)


@pytest.mark.parametrize("name", variants.ORDINARY_CARTRIDGES)
def test_an_ordinary_change_keeps_a_cartridge_intact(name, any_cartridge):
    inspection = cartex.inspect(variants.ORDINARY_CARTRIDGES[name](any_cartridge))
    assert (inspection.ok, inspection.integrity) == (True, "intact"), inspection.findings
    assert inspection.digest == cartex.verify(any_cartridge).digest
    assert "UNSIGNED" not in json.dumps(inspection.to_json())


@pytest.mark.parametrize("name", variants.DAMAGED_DOCUMENTS)
def test_a_damaged_document_is_refused(name, any_workflow):
    change, code, where = variants.DAMAGED_DOCUMENTS[name]
    assert_refused(cartex.verify(change(any_workflow)), code, where)


@pytest.mark.parametrize("name", variants.ORDINARY_DOCUMENTS)
def test_an_ordinary_change_keeps_a_document_intact(name, any_workflow):
    data = variants.ORDINARY_DOCUMENTS[name](any_workflow)
    assert cartex.verify(data).digest == json.loads(any_workflow)["integrity"]["digest"]
    assert cartex.verify(data).ok
    assert cartex.lint(data).findings == ()


def test_real_artifacts_have_the_digests_in_their_own_index():
    index = json.loads(sample("acx-registry/index.json").read_text())
    entries = index["cartridges"] + index["workflows"] + index["agentGraphs"]
    assert len(entries) == 5
    for entry in entries:
        data = sample(f"acx-registry/{entry['path']}").read_bytes()
        report = cartex.verify(data)
        assert (report.ok, report.digest, report.publisher) == (
            True,
            entry["digest"],
            entry["publisher"],
        )
        assert cartex.lint(data).findings == ()


def test_a_level_is_shown_only_as_an_unsigned_claim():
    inflate = (
        "UPDATE attestations SET document = replace(document, 'acxLevel\":28', 'acxLevel\":99')"
    )
    inspection = cartex.inspect(variants.sql(inflate)(real_artifacts("*.acx")[1].read_bytes()))
    assert [claim.level for claim in inspection.contents.unsigned.level_claims] == [99]
    showing = {s.title: s.rows for s in inspection.sections() if "99 (" in str(s.rows)}
    assert list(showing) == ["Unsigned claims", "Levels"]
    assert [row[0] for row in showing["Levels"]] == ["invalid"]


def test_save_rows_and_unbound_metadata_are_reported(cartridge):
    data = variants.ORDINARY_CARTRIDGES["unbound metadata"](
        variants.ORDINARY_CARTRIDGES["SAVE rows"](cartridge)
    )
    found = {(f.code, f.where) for f in cartex.verify(data).findings}
    assert {("save-zone-present", ""), ("unsigned-part", "cartridge:acx.homepage")} <= found


def test_a_tampered_artifact_shows_no_content(cartridge):
    inspection = cartex.inspect(variants.sql(variants.EDIT_SKILL)(cartridge))
    assert (inspection.contents, inspection.card.name) == (None, "")
    assert inspection.claims.id == "review"


def test_a_cartridge_without_a_key_verifies_under_the_key_that_is_named(cartridge):
    keyless = variants.sql("ALTER TABLE signatures DROP COLUMN public_key_pem")(cartridge)
    assert cartex.verify(keyless, signer=made.KEY.public.pem).ok
    assert not cartex.verify(keyless, signer=made.OTHER_KEY.public.pem).ok


@pytest.mark.parametrize("limit", ["cartridge_bytes", "cartridge_objects"])
def test_a_limit_is_named(limit, cartridge):
    (finding,) = cartex.verify(cartridge, limits=cartex.Limits(**{limit: 5})).findings
    assert limit in finding.message


@given(st.data())
def test_no_flipped_byte_changes_what_is_reported_intact(cartridge, data):
    used = [index for index, byte in enumerate(cartridge) if byte]
    changed = bytearray(cartridge)
    changed[data.draw(st.sampled_from(used))] ^= data.draw(st.integers(1, 255))
    if cartex.inspect(bytes(changed)).ok:
        assert dict(Cartridge(bytes(changed)).parts()) == dict(Cartridge(cartridge).parts())


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=4,
)


@given(st.sampled_from([made.workflow(), made.graph()]), st.data())
def test_any_value_anywhere_gives_findings_and_never_intact(draft, data):
    original = json.loads(made.signed(draft))
    document = holder = json.loads(json.dumps(original))
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (
            isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 3))
        ):
            break
        holder = holder[key]
    holder[key] = data.draw(JSON)
    assert cartex.verify(json.dumps(document).encode()).ok == (
        json.dumps(document) == json.dumps(original)
    )
    document.pop("integrity")
    report = cartex.lint(json.dumps(document).encode())
    assert report.ok == all(finding.severity != "error" for finding in report.findings)
    assert not cartex.inspect(json.dumps(document).encode()).ok


@given(st.text(), st.text())
def test_metadata_is_hashed_in_its_canonical_form(key, value):
    assert meta_object(key, value).oid == digest_of(rfc8785.dumps({"key": key, "value": value}))


@given(st.lists(st.text(), unique=True, max_size=5))
def test_the_roms_manifest_is_hashed_as_jcs_in_utf_16_order(names):
    oid = digest_of(b"")
    ordered = sorted(names, key=lambda name: name.encode("utf-16-be"))
    entries = [{"sz": 7, "sourceRef": name, "oid": oid, "canon": "raw"} for name in ordered]
    objects = [file_object(name, oid, 7) for name in names]
    assert rom_digest(objects) == digest_of(rfc8785.dumps(entries))


SEGMENTS = st.sampled_from(
    ["a", "a" * 100, ".git", "GIT~1", "..", "", "c:", "a.", "é", "a\n", "a\\b"]
)


@given(st.lists(SEGMENTS, min_size=1, max_size=3) | st.lists(st.just("a" * 100), max_size=12))
def test_the_quick_look_at_a_path_passes_nothing_that_the_full_one_refuses(segments):
    path = "/".join(segments)
    with mock.patch.object(paths, "_PLAINLY_SAFE", re.compile("(?!)")):
        expected = paths.path_flaw(path)
    assert paths.path_flaw(path) == expected
