"""The public module and its element, used from a plain page on another origin than the Exchange."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

import cartex
from browser.conftest import watched_page
from cartex.builder.serve import MEDIA_TYPES
from support import made, variants
from support.outside import ROOT
from support.web import Reply, scripted, served

PLAN = (ROOT / "site/assets/examples/payment.plan.yaml").read_bytes()
RECORDS = json.dumps([made.memory("m", "A fact.")]).encode()
# The policy is the one that the manual gives.
PAGE = """<!doctype html><html lang="en"><title>Elsewhere</title><link rel="icon" href="data:,">
<meta http-equiv="Content-Security-Policy" content="default-src 'self' data:;
  script-src {url} 'wasm-unsafe-eval'; worker-src {url} blob:; connect-src 'self' {url}">
<script type="module" src="{url}team/assets/cartex-verdict.js"></script>
<cartex-verdict src="good.acx">No script ran.</cartex-verdict>"""


@pytest.fixture(scope="module")
def outside(browser, starter, cartridge, tmp_path_factory):
    """The plain page. It has the module as `window.cartex`, and its tests share one runtime."""

    def answer(request):
        path = starter / request.path.removeprefix("/team/")
        media_type = MEDIA_TYPES.get(path.suffix, "application/octet-stream")
        headers = {"content-type": media_type, "access-control-allow-origin": "*"}
        return Reply(body=path.read_bytes(), headers=headers)

    folder = tmp_path_factory.mktemp("outside")
    with scripted(answer) as exchange, served(folder) as url, watched_page(browser) as page:
        files = {
            "index.html": PAGE.format(url=exchange.url),
            "good.acx": cartridge,
            "bad.acx": variants.sql(variants.EDIT_SKILL)(cartridge),
            "plan.yaml": PLAN,
            "records.json": RECORDS,
            "other.pub": made.OTHER_KEY.public.pem,
            "policy.toml": '[deny]\nfacts = ["script"]\n',
        }
        page.folder = made.write(folder, files)
        page.goto(url)
        module = f"{exchange.url}team/assets/cartex.js"
        page.evaluate("async url => { window.cartex = await import(url); }", module)
        yield page
    assert [problem for problem in page.problems if "404" not in problem] == []


def test_each_function_answers_as_the_command_line_does(outside, cartridge, starter, cli):
    verified = cartex.verify(cartridge).to_json()
    for source in ("'good.acx'", "await (await fetch('good.acx')).arrayBuffer()"):
        assert outside.evaluate(f"async () => cartex.verify({source})") == verified
    assert outside.evaluate("cartex.checkPlan('plan.yaml')") == cartex.check_plan(PLAN).to_json()
    hits = cli("search", "release", "--in", starter, "--json").lines
    assert hits
    assert outside.evaluate("cartex.search('release')") == hits

    made.write(Path(), {"r": RECORDS})
    (report,) = outside.evaluate("cartex.inspectCapsules(['records.json'])")
    assert report.pop("sections")
    assert {"path": "r"} | report == cli("capsule", "inspect", "r", "--json").json
    assert outside.evaluate("cartex.searchInside('good.acx', 'twice')")[0]["id"] == "review"


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("verify('good.acx', {signer: ['other.pub']})", "There is no option signer"),
        ("verify('good.acx', {policies: ['policy.toml']})", "applied only by"),
        ("verify(undefined)", "Expected a File"),
        ("verdict('good.acx', {policies: ['other.pub']})", "other.pub: Not valid TOML"),
        ("searchInside('bad.acx', 'twice')", "SKILL.md"),
    ],
)
def test_a_call_that_has_no_answer_rejects(outside, call, reason):
    assert reason in outside.evaluate(f"cartex.{call}.then(() => '', error => error.message)")


@pytest.mark.parametrize(
    ("attributes", "outcome", "text"),
    [
        ({"src": "good.acx"}, "pass", "org.example/review@"),
        ({"src": "bad.acx"}, "fail", "Tampered"),
        ({"src": "plan.yaml"}, "fail", "Unsafe: this plan fails 1 of"),
        ({"src": "good.acx", "signer": "other.pub"}, "fail", "Refused"),
        ({"src": "good.acx", "policy": "policy.toml"}, "fail", "Not allowed"),
        ({"src": "good.acx", "digest": "sha256:00"}, "fail", "Different"),
    ],
)
def test_the_element_shows_the_verdict(outside, attributes, outcome, text):
    script = """(node, attributes) => new Promise((resolve, reject) => {
        node.addEventListener("error", event => reject(event.detail));
        node.addEventListener("verdict", event => resolve(event.detail.outcome));
        for (const name of node.getAttributeNames()) node.removeAttribute(name);
        for (const pair of Object.entries(attributes)) node.setAttribute(...pair);
    })"""
    element = outside.locator("cartex-verdict")
    assert element.evaluate(script, attributes) == outcome
    expect(element).to_have_attribute("outcome", outcome)
    expect(element.get_by_role("status")).to_contain_text(text)


def test_the_element_offers_to_try_again(outside, cartridge):
    outside.evaluate("document.body.innerHTML = '<cartex-verdict src=late.acx></cartex-verdict>'")
    expect(outside.get_by_role("status")).to_contain_text("late.acx could not be downloaded")
    (outside.folder / "late.acx").write_bytes(cartridge)
    outside.get_by_role("button", name="Try again").press("Enter")
    expect(outside.locator("cartex-verdict")).to_have_attribute("outcome", "pass")


def test_a_copy_of_the_module_has_its_types(starter, tmp_path):
    for folder in ("assets", "runtime/types"):
        shutil.copytree(starter / folder, tmp_path / folder)
    (tmp_path / "page.ts").write_text(
        'import { verify } from "./assets/cartex.js";\n'
        'verify("a.acx").then((report): boolean => report.ok);\n'
        'verify("a.acx").then((report): number => report.integrity);\n'
    )
    tsc = [ROOT / "wasm/node_modules/.bin/tsc", "--strict", "--noEmit", "page.ts"]
    printed = subprocess.run(tsc, capture_output=True, text=True).stdout
    errors = [line for line in printed.splitlines() if "error" in line]
    assert [line[:10] for line in errors] == ["page.ts(3,"]
