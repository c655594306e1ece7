"""Test what `cartex build` writes and refuses, and how `verify` and `serve` treat the result."""

import json
import shutil
from pathlib import Path

import httpx
import pytest

import cartex
from cartex.core.exchange.merkle import Entry, Manifest, build_tree
from support import made, variants
from support.outside import sample
from support.web import served

OUT = Path("dist/exchange")
WORKFLOW = "cals/org.example/loop/1.0.0.cal.json"


@pytest.fixture
def registry(cli, tmp_path, cartridge):
    workflow = made.signed(made.workflow())
    graph = made.signed(made.graph(cartex.verify(workflow).digest))
    made.write(tmp_path, {"c": cartridge, "w": workflow, "g": graph})
    cli("add", "c", "w", "g")
    return tmp_path / "registry"


def test_the_real_registry_builds_to_its_own_index(cli, tmp_path):
    registry = made.copy_writable(sample("acx-registry"), tmp_path / "registry")
    files = [
        sample(f"oacs/{name}.json") for name in ("capsule_export", "memories", "evidence", "rules")
    ]
    cli(
        "capsule", "bundle", *files, "-o", "b.json", "--publisher", "org.example", "--id", "lantern"
    )
    cli("add", "b.json")
    cli("build")
    cli("verify", OUT)
    ours, theirs = (
        json.loads(path.read_text()) for path in (OUT / "data/index.json", registry / "index.json")
    )
    for group in ("cartridges", "workflows", "agentGraphs"):
        for mine, real in zip(
            *(sorted(index[group], key=lambda e: e["path"]) for index in (ours, theirs)),
            strict=True,
        ):
            for entry in (mine, real):
                entry.get("capabilities", []).sort(key=lambda c: json.dumps(c, sort_keys=True))
            assert mine == real
            assert (OUT / "data/artifacts" / real["path"]).read_bytes() == (
                registry / real["path"]
            ).read_bytes()
    assert ours["artifactCount"] == theirs["artifactCount"]
    assert (
        "Lantern release"
        in (OUT / "artifacts/capsule/org.example/lantern/1.0.0/index.html").read_text()
    )


def test_the_same_input_gives_the_same_bytes(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")
    for place in ("one", "two/deeper"):
        made.skill(tmp_path / place / "sources")
        cli("build", "--registry", place, "--out", f"{place}-out", "--publisher", "org.example")
    assert made.snapshot(tmp_path / "one-out") == made.snapshot(tmp_path / "two/deeper-out")
    assert json.loads((tmp_path / "one-out/exchange.json").read_text())["sequence"] == 1780000000


def test_every_fault_is_reported_and_the_old_output_stays(cli, registry, cartridge):
    cli("build")
    before = made.snapshot(OUT.parent)
    (registry / WORKFLOW).rename(registry / WORKFLOW.replace("1.0.0", "2.0.0"))
    made.write(
        registry,
        {
            "cartridges/org.example/review/1.0.0/cartridge.acx": variants.sql(variants.EDIT_SKILL)(
                cartridge
            ),
            "cartridges/org.example/used/1.0.0/cartridge.acx": variants.ORDINARY_CARTRIDGES[
                "SAVE rows"
            ](cartridge),
            "cals/org.example/draft/1.0.0.cal.json": made.workflow("draft"),
            "sources/broken.cal.json": "{",
            "key.pem": made.KEY.pem,
        },
    )
    (registry / "graphs/link").symlink_to(registry / "cals")
    codes = {finding["code"] for finding in cli("build", "--json", status=1).json["findings"]}
    assert codes == {
        *("path-mismatch", "pin-missing", "content-changed", "save-zone-present"),
        *("unsigned", "json-invalid", "not-a-file", "secret-found"),
    }
    assert made.snapshot(OUT.parent) == before


def test_a_pin_must_match_the_workflows_digest(cli, registry):
    (registry / WORKFLOW).write_bytes(made.signed(made.workflow() | {"name": "Changed"}))
    assert "pin-mismatch" in cli("build", status=1).err


@pytest.mark.parametrize("name", ["status.json", "trust-registry.json", "cartex.toml"])
def test_a_broken_settings_file_stops_the_build(cli, registry, name):
    (registry / name).write_text("{")
    assert name in cli("build", status=1).err


def test_status_is_applied_without_touching_the_artifact(cli, registry):
    digest = cartex.verify((registry / WORKFLOW).read_bytes()).digest
    pin = {
        "artifactType": "workflow",
        "publisherId": "org.example",
        "id": "loop",
        "version": "1.0.0",
        "digest": digest,
    }
    entry = {
        "artifact": pin,
        "status": "withdrawn",
        "reason": "It loops too often.",
        "recordedAt": "2026-07-01T00:00:00Z",
    }
    made.write(
        registry,
        {
            "status.json": {
                "schemaVersion": "acx.registry-status/1",
                "updatedAt": entry["recordedAt"],
                "entries": [entry],
            }
        },
    )
    cli("build")
    index = json.loads((OUT / "data/index.json").read_text())
    assert index["workflows"][0]["registryStatus"]["status"] == "withdrawn"
    assert index["agentGraphs"][0]["dependencies"][0]["registryStatus"] == "withdrawn"
    page = (OUT / "artifacts/workflow/org.example/loop/1.0.0/index.html").read_text()
    assert page.index("It loops too often.") < page.index('id="download"')


@pytest.mark.parametrize(
    ("key_entry", "expected"),
    [
        ({}, "verified"),
        ({"namespaceProof": None}, "verified"),
        ({"status": "expired"}, "warning"),
        ({"notBefore": "2026-06-02T00:00:00Z"}, "warning"),
        (
            {
                "status": "revoked",
                "revocationReason": "retired",
                "revokedAt": "2026-06-02T00:00:00Z",
            },
            "warning",
        ),
    ],
)
def test_the_acx_index_warns_only_of_a_key_that_is_out_of_date(cli, registry, key_entry, expected):
    entry = {"notAfter": "2999-01-01T00:00:00Z"} | key_entry
    made.write(registry, {"trust-registry.json": made.trust_registry(**entry)})
    cli("build")
    index = json.loads((OUT / "data/index.json").read_text())
    assert index["workflows"][0]["trustStatus"] == expected


def test_latest_follows_semver(cli, registry, tmp_path):
    for version in ("1.10.0", "1.9.0", "1.10.0-rc.1"):
        made.write(tmp_path, {"w": made.signed(made.workflow() | {"version": version})})
        cli("add", "w")
    cli("build")
    index = json.loads((OUT / "data/index.json").read_text())
    assert [entry["version"] for entry in index["workflows"] if entry["latest"]] == ["1.10.0"]


@pytest.mark.parametrize("built_before", [False, True])
def test_a_folder_with_other_files_is_never_replaced(cli, registry, built_before):
    if built_before:
        cli("build")
    before = made.snapshot(made.write(OUT, {"thesis.txt": "years of work"}))
    assert "thesis.txt" in cli("build", status=1).err
    assert made.snapshot(OUT) == before


def test_the_root_and_the_sources_can_have_different_keys(cli, tmp_path):
    made.write(tmp_path, {"p.pem": made.OTHER_KEY.pem, "root.pub": made.KEY.public.pem})
    made.skill(tmp_path / "registry/sources")
    cli("build", "--publisher", "org.example", "--publisher-key", "p.pem")
    cli("verify", OUT, "--signer", "root.pub")
    cli(
        "verify",
        OUT / "data/artifacts/cartridges/org.example/review/1.0.0/cartridge.acx",
        "--signer",
        "root.pub",
        status=1,
    )


def test_an_expired_exchange_is_refused(cli, registry, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    cli("build", "--expires-in", 30)
    assert "exchange-expired" in cli("verify", OUT, status=1).out


@pytest.mark.parametrize(
    ("damage", "code", "where"),
    [
        (lambda out: (out / "index.html").write_text("x"), "file-changed", "index.html"),
        (lambda out: (out / "runtime/worker.js").unlink(), "file-missing", "runtime/worker.js"),
        (
            lambda out: (out / "data/manifest/extra.json").write_text("x"),
            "file-extra",
            "data/manifest/extra.json",
        ),
        (lambda out: (out / "link").symlink_to(out / "docs"), "file-extra", "link"),
        (lambda out: shutil.rmtree(out / "data/manifest"), "file-missing", "data/manifest"),
        (
            lambda out: (out / "exchange.json").write_text(
                (out / "exchange.json").read_text().replace("Starter", "x")
            ),
            "digest-mismatch",
            "exchange.json",
        ),
    ],
)
def test_verify_finds_any_change_to_an_exchange(cli, starter, tmp_path, damage, code, where):
    damage(shutil.copytree(starter, tmp_path / "copy"))
    report = cli("verify", "copy", "--json", status=1).json
    assert report["integrity"] == ("incomplete" if code == "file-missing" else "tampered")
    assert (report["trust"] == "tampered") == (code != "file-missing")
    assert [(f["code"], f["where"][: len(where)]) for f in report["findings"]] == [(code, where)]


def test_one_file_of_many_is_checked_with_a_few_small_reads():
    files = {f"pages/{number}.html": Entry.of(b"%d" % number) for number in range(20_000)}
    top, nodes = build_tree(files)
    manifest = Manifest(top, lambda path, most: nodes[path])
    assert manifest.find("pages/7.html") == files["pages/7.html"]
    assert len(manifest.nodes) <= 4
    assert max(map(len, nodes.values())) < 10_000
    assert manifest.find("pages/none.html") is None
    assert dict(manifest.entries()) == files


def test_serve_fixes_media_types_and_stays_in_its_folder(starter, tmp_path, tmp_path_factory):
    with served(starter) as url:
        assert url.startswith("http://127.0.0.1:")
        assert (
            httpx.head(f"{url}runtime/pyodide.asm.wasm").headers["content-type"]
            == "application/wasm"
        )
        assert (
            httpx.head(f"{url}runtime/worker.js")
            .headers["content-type"]
            .startswith("text/javascript")
        )
        assert httpx.get(f"{url}data/").status_code == 404
    (tmp_path / "site").mkdir()
    (tmp_path / "site/out").symlink_to(made.write(tmp_path_factory.mktemp("private"), {"f": "x"}))
    with served(tmp_path / "site") as url:
        assert httpx.get(f"{url}out/f").status_code == 404


@pytest.mark.parametrize("names", [[], ["review"]])
def test_an_exchange_with_no_pages_does_not_index_the_manual(cli, team, names):
    for name in names:
        team.release(name=name)
    team.build()
    assert cli("search", "kind:manual", "--in", team.out, "--json", status=None).lines == []
    hits = cli("search", "twice", "--in", team.out, "--json", status=None).lines
    assert len(hits) == len(names)
