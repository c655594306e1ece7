import base64
import hashlib
import json
import shutil

import pytest
from playwright.sync_api import expect

import cartex
from support import made, variants
from support.outside import real_artifacts
from support.pages import core, pick, verify_in
from support.web import served

ARTIFACT = "artifacts/cartridge/org.example.starter/code-review/1.0.0/index.html"
DOWNLOAD = "data/artifacts/cartridges/org.example.starter/code-review/1.0.0/cartridge.acx"


@pytest.mark.parametrize("origin", ["ours", "real"])
def test_the_browser_reports_what_the_cli_does(workbench, cli, tmp_path, cartridge, origin):
    originals = [cartridge, made.signed(made.workflow())]
    files = {}
    if origin == "real":
        files = {f"real {i}": path.read_bytes() for i, path in enumerate(real_artifacts("*.acx"))}
        originals = [files["real 0"], real_artifacts("*.cal.json")[1].read_bytes()]
    files |= {
        f"{i} {name}": data for i, (name, data) in enumerate(variants.all_variants(*originals))
    }
    made.write(tmp_path, files)
    expected = cli("verify", *files, "--json", status=1).lines
    for name, report, line in zip(files, verify_in(workbench, files), expected, strict=True):
        assert {"path": name} | report == line
        assert report["ok"] or not name.startswith("real")


def test_lint_and_inspect_agree_for_every_starter_artifact(workbench, starter):
    paths = [path for path in (starter / "data/artifacts").rglob("*") if path.is_file()]
    assert len(paths) > 8
    for data in [
        *(path.read_bytes() for path in paths),
        json.dumps(made.graph() | {"tgas": 1}).encode(),
    ]:
        assert core(workbench, "lint", {"artifact": data}) == cartex.lint(data).to_json()
        inspection = core(workbench, "inspect", {"artifact": data})
        assert {key: inspection[key] for key in cartex.inspect(data).to_json()} == cartex.inspect(
            data
        ).to_json()


def test_a_signature_that_only_a_cofactored_check_accepts_fails_in_both(workbench):
    """R gains a component of order 2, which multiplying by the cofactor would remove."""
    p, order = 2**255 - 19, 2**252 + 27742317777372353535851937790883648493

    def scalar(key):
        digest = hashlib.sha512(key._key.private_bytes_raw()).digest()
        return int.from_bytes(digest[:32], "little") & (2**254 - 8) | 2**254

    document = json.loads(made.signed(made.workflow()))
    envelope = document["integrity"]["envelope"]
    payload = base64.b64decode(envelope["payload"])
    point = int.from_bytes(made.OTHER_KEY.public.raw, "little")
    shifted = ((p - point % 2**255) | (1 - (point >> 255)) << 255).to_bytes(
        32, "little"
    )  # (-x, -y)
    for r, holds in ((made.OTHER_KEY.public.raw, True), (shifted, False)):
        message = b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload)
        k = int.from_bytes(hashlib.sha512(r + made.KEY.public.raw + message).digest(), "little")
        s = (scalar(made.OTHER_KEY) + k * scalar(made.KEY)) % order
        envelope["signatures"][0]["sig"] = base64.b64encode(r + s.to_bytes(32, "little")).decode()
        data = json.dumps(document).encode()
        assert (
            core(workbench, "verify", {"artifact": data})["ok"] == cartex.verify(data).ok == holds
        )


def test_a_dropped_file_is_verified(workbench, cartridge):
    script = """hex => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.fromHex(hex)], "<img src=x>.acx"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    workbench.evaluate(script, cartridge.hex())
    expect(workbench.locator("[data-integrity=intact]")).to_contain_text("<img src=x>.acx")


def test_an_artifacts_page_verifies_its_own_download(page, starter, tmp_path, cartridge):
    copy = shutil.copytree(starter, tmp_path / "exchange")
    with served(copy) as url:
        page.goto(url + ARTIFACT)
        assert not [request for request in page.requested if "/runtime/" in request]
        button = page.get_by_role("button", name="Verify in this browser")
        button.click()
        expect(page.locator("[data-integrity=intact]")).to_be_visible()
        (copy / DOWNLOAD).write_bytes(
            variants.sql(variants.EDIT_SKILL)((starter / DOWNLOAD).read_bytes())
        )
        button.click()
        expect(page.locator("[data-integrity=tampered]")).to_be_visible()
        (copy / DOWNLOAD).write_bytes(cartridge)
        button.click()
        expect(page.get_by_role("alert")).to_contain_text("not the one that this page describes")


@pytest.mark.parametrize("lost", ["pyodide.asm.wasm", "pyodide.asm.js", "worker.js", "boot.zip"])
def test_a_runtime_that_cannot_start_says_so(page, starter, tmp_path, cartridge, lost):
    copy = shutil.copytree(starter, tmp_path / "exchange", ignore=shutil.ignore_patterns(lost))
    with served(copy) as url:
        page.goto(f"{url}verify/")
        pick(page, {"c.acx": cartridge})
        expect(page.locator("#results [role=alert]")).to_contain_text("could not start")
        assert page.locator("[data-integrity]").count() == 0
        page.goto("about:blank")
    page.problems.clear()


def test_a_worker_that_could_not_be_created_is_tried_again(page, site):
    page.goto(site + ARTIFACT)
    page.evaluate(
        """() => {
            const RealWorker = Worker;
            window.Worker = function () {
                window.Worker = RealWorker;
                throw new Error("No worker is available.");
            };
        }"""
    )
    page.locator("#verify-download").click()
    expect(page.get_by_role("alert")).to_contain_text("No worker is available.")
    page.locator("#verify-download").click()
    expect(page.locator("[data-integrity=intact]")).to_be_visible()


def test_a_failure_that_is_not_an_error_object_is_named(page, starter, tmp_path):
    """Pyodide's file system throws plain objects like this one."""
    copy = shutil.copytree(starter, tmp_path / "exchange")
    (copy / "runtime/pyodide.js").write_text(
        "export function loadPyodide() { throw { name: 'ErrnoError', errno: 48 }; }"
    )
    with served(copy) as url:
        page.goto(f"{url}verify/")
        expect(page.locator("#runtime [role=alert]")).to_contain_text("ErrnoError")
        page.goto("about:blank")


def test_verifying_a_cartridge_and_searching_need_no_models(page, site):
    page.goto(f"{site}{ARTIFACT}")
    page.locator("#verify-download").click()
    expect(page.locator("#own-verdict [data-integrity=intact]")).to_be_visible()
    script = "async url => (await import(url)).search('reviewing')"
    assert page.evaluate(script, f"{site}assets/search.js")
    packs = {url.rpartition("/")[2] for url in page.requested if url.endswith(".zip")}
    assert packs == {"boot.zip", "stemmers.zip"}


def test_the_offline_copy_waits_for_the_first_verdict(page, site):
    page.add_init_script(
        """navigator.serviceWorker.register = async () => {
            window.verdictsByThen = [document.querySelectorAll("[data-integrity]").length];
        };"""
    )
    page.goto(f"{site}verify/?open={DOWNLOAD}")
    assert page.wait_for_function("() => window.verdictsByThen").json_value() == [1]


def test_the_policy_binds_the_worker(workbench):
    assert workbench.workers[0].url.startswith("blob:")
    with served(made.ROOT / "site") as other_origin:
        fetched = workbench.workers[0].evaluate(
            "url => { const r = new XMLHttpRequest(); r.open('GET', url, false);"
            " return new Promise(done => {"
            " addEventListener('securitypolicyviolation', e => done(e.effectiveDirective));"
            " try { r.send(); done('fetched') } catch {} }) }",
            f"{other_origin}assets/logo.svg",
        )
    assert fetched == "connect-src"
    workbench.problems.clear()
