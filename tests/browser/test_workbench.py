"""The workbench, used as a reviewer would. The tests share one page and its runtime."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import cartex
from browser.test_site import RUN_AXE, THEMES
from support import made, variants
from support.outside import ROOT
from support.pages import pick
from support.web import served

UNSAFE = (ROOT / "site/assets/examples/payment.plan.yaml").read_bytes()
SAFE = b"plan: p\nsteps: [{id: read, action: read_file}]\n"
NO_SCRIPTS = '[deny]\nfacts = ["script"]\n'


@pytest.fixture(scope="module")
def tampered(cartridge):
    return variants.sql(variants.EDIT_SKILL)(cartridge)


@pytest.fixture
def mixed(workbench, cartridge, tampered):
    """The workbench with four files open, which were picked with the failures last."""
    files = {"good.acx": cartridge, "safe.yaml": SAFE, "bad.acx": tampered, "unsafe.yaml": UNSAFE}
    pick(workbench, files)
    expect(workbench.locator("#summary h2")).to_have_text("2 of 4 files fail.")
    return files


def saved(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).press("Enter")
    return json.loads(Path(download.value.path()).read_bytes())


def stop_using(page, name):
    page.get_by_role("button", name=f"Stop using the policy {name}").press("Enter")
    expect(page.locator("#policy")).to_be_empty()


def test_several_files_get_one_summary_with_the_failures_first(workbench, mixed):
    order = ["bad.acx", "unsafe.yaml", "safe.yaml", "good.acx"]
    expect(workbench.locator("#summary a")).to_have_text(order)
    expect(workbench.locator("#summary .cx-badge")).to_have_text(
        ["fail", "fail", "unsigned", "pass"]
    )
    workbench.get_by_role("link", name="good.acx").press("Enter")
    for key in ("Tab", "Tab", "Enter"):  # Past the report's JSON, to "Look inside".
        workbench.keyboard.press(key)
    expect(workbench.get_by_text("Browse the files")).to_be_visible()


def test_the_headline_gives_the_worst_that_was_found(workbench):
    external = made.workflow()
    next(node for node in external["nodes"] if node["type"] == "task")["sideEffects"] = "external"
    assert cartex.verify(made.signed(external)).ok
    cases = {
        "signed unsafe": (made.signed(external), "Unsafe: this workflow fails 1 of", "false"),
        "unsafe": (UNSAFE, "Unsafe: this plan fails 1 of", "false"),
        "misspelt": (b"plan: p\nsteps:\n  - actoin: x", "Invalid: this plan", "false"),
        "safe": (SAFE, "Unsigned: this plan passes its checks", "false"),
        "signed safe": (made.signed(made.workflow()), "Intact: this signed workflow pass", "true"),
    }
    pick(workbench, {name: data for name, (data, _, _) in cases.items()})
    for name, (_, headline, is_ok) in cases.items():
        report = workbench.locator(f"[data-file='{name}']")
        expect(report.locator("h2")).to_contain_text(headline)
        expect(report).to_have_attribute("data-ok", is_ok)


def test_a_record_that_failed_its_hash_stays_failed_in_the_capsule_that_names_it(workbench):
    memory = made.memory("m", "Deploy on Monday.")
    capsule = json.dumps(made.capsule(memory)).encode()
    pick(workbench, {"c.json": capsule, "m.json": json.dumps([memory]).encode()})
    expect(workbench.locator("#summary h2")).to_have_text("All 2 files pass.")
    workbench.get_by_label("Find inside").fill("monday")
    expect(workbench.locator("mark")).to_have_text("Monday")

    memory["content"]["text"] = "Deploy on Friday."
    pick(workbench, {"c.json": capsule, "m.json": json.dumps([memory]).encode()})
    expect(workbench.locator("#summary h2")).to_have_text("2 of 2 files fail.")
    report = workbench.locator("[data-records=context_capsule]")
    expect(report).to_contain_text("it failed its hash check")
    expect(report).not_to_contain_text("Friday")
    expect(workbench.get_by_label("Find inside")).to_have_count(0)


def test_finding_covers_every_open_file_but_a_tampered_one(workbench, mixed):
    found = workbench.locator(".cx-found")
    workbench.get_by_label("Find inside").fill("twice wallet")
    expect(found.locator("li:has(mark)")).to_contain_text(["unsafe.yaml", "good.acx"])
    expect(found.locator("li:has(mark)").first).to_contain_text("Unsafe")
    expect(found).to_contain_text("bad.acx was not searched. Tampered")
    expect(workbench.get_by_text("Look inside bad.acx")).to_have_count(0)
    workbench.get_by_label("Find inside").fill("qqqq")
    expect(found).to_contain_text("Nothing matches.")


def test_finding_says_when_it_fails(workbench, cartridge, tmp_path):
    (tmp_path / "c.acx").write_bytes(cartridge)
    workbench.locator("input[type=file]").set_input_files(tmp_path / "c.acx")
    expect(workbench.locator("[data-file='c.acx']")).to_be_visible()
    expect(workbench.get_by_text("Browse the files")).to_be_visible()
    (tmp_path / "c.acx").unlink()
    workbench.get_by_label("Find inside").fill("twice")
    expect(workbench.get_by_role("alert")).to_contain_text("c.acx could not be searched")


def test_the_report_is_saved_as_json_and_as_sarif(workbench, mixed, cli, tmp_path):
    reports = {report.pop("path"): report for report in saved(workbench, "Save all as JSON")}
    assert reports == {name: cartex.inspect(data).to_json() for name, data in mixed.items()}

    made.write(tmp_path, mixed)
    (expected,) = cli("plan", "check", "unsafe.yaml", "--sarif", status=1).json["runs"]
    (run,) = saved(workbench, "Save all as SARIF")["runs"]
    assert expected["results"][0] in run["results"]
    assert {
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        for result in run["results"]
        if result["level"] == "error" and result["ruleId"] != "unsigned"
    } == {"bad.acx", "unsafe.yaml"}


def test_a_counterexample_is_stepped_through_by_keyboard(workbench):
    workbench.get_by_role("button", name="a plan that fails").press("Enter")
    first = workbench.locator("[data-property]").first
    first.get_by_role("button", name="Next event").focus()
    for _ in range(4):
        workbench.keyboard.press("Enter")
    expect(workbench.locator("[data-node][data-state=active]")).to_have_count(2)
    workbench.keyboard.press("Shift+Tab")
    workbench.keyboard.press("Enter")
    expect(first).to_contain_text("3 of 4: charge begins")
    expect(workbench.locator(".cx-current")).to_have_attribute("data-node", "charge")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_policy_is_tried_on_a_file(workbench, cartridge, encoding):
    pick(workbench, {"c.acx": cartridge, "cartex-policy.toml": NO_SCRIPTS.encode(encoding)})
    expect(workbench.locator("#results h2")).to_have_text("Not allowed: this breaks the policy.")
    violation = workbench.locator("[data-code=policy-violation]")
    expect(violation).to_contain_text("scripts/run.sh")
    expect(violation).to_contain_text("cartex-policy.toml")
    (run,) = saved(workbench, "Save the report as SARIF")["runs"]
    assert "policy-violation" in [result["ruleId"] for result in run["results"]]

    pick(workbench, {"ours.toml": b'[allow]\npublishers = ["org.example"]'})
    expect(workbench.locator("#results h2")).to_contain_text("Allowed")
    stop_using(workbench, "ours.toml")
    expect(workbench.locator("#results h2")).to_contain_text("Intact")


def test_a_policy_that_cannot_be_read_lets_nothing_pass(workbench, cartridge):
    pick(workbench, {"c.acx": cartridge, "typo.toml": b"[deny]\nfatcs = []"})
    expect(workbench.get_by_role("alert")).to_contain_text("fatcs")
    expect(workbench.locator("[data-ok]")).to_have_count(0)
    stop_using(workbench, "typo.toml")


def test_the_summary_and_the_details_are_accessible_and_fit_a_phone(workbench, mixed):
    workbench.emulate_media(reduced_motion="reduce")
    workbench.get_by_text("Look inside unsafe.yaml").click()
    workbench.get_by_label("Find inside").fill("twice")
    expect(workbench.locator("mark")).to_be_visible()
    workbench.evaluate((ROOT / "wasm/node_modules/axe-core/axe.min.js").read_text())
    for scheme, rules, switch in THEMES:
        expect(workbench.locator("body")).to_have_attribute("data-md-color-scheme", scheme)
        violations = workbench.evaluate(RUN_AXE, rules)
        assert [v for v in violations if v["impact"] in ("serious", "critical")] == []
        workbench.get_by_title(switch).click()
    workbench.set_viewport_size({"width": 360, "height": 740})
    assert workbench.evaluate("document.documentElement.scrollWidth") <= 360


def test_each_failure_to_load_is_named_and_can_be_tried_again(page, starter, tmp_path):
    lost = ["assets/workbench/views.js", "runtime/boot.zip", "runtime/models.zip"]
    copy = shutil.copytree(starter, tmp_path / "exchange", copy_function=os.link)
    for path in [*lost, "sw.js"]:
        (copy / path).unlink()

    def try_again(reason, restored=None):
        expect(page.get_by_role("alert")).to_contain_text(reason)
        if restored:
            shutil.copy(starter / restored, copy / restored)
        page.context.set_offline(False)
        page.get_by_role("button", name="Try again").press("Enter")

    with served(copy) as url:
        page.goto(f"{url}verify/")
        try_again("script could not be loaded", lost[0])
        try_again("runtime/boot.zip could not be downloaded", lost[1])
        expect(page.locator("#runtime")).to_contain_text("ready")
        page.context.set_offline(True)
        page.get_by_role("button", name="a plan that fails").click()
        try_again("you are offline")
        try_again("runtime/models.zip could not be downloaded", lost[2])
        expect(page.locator("#results h2")).to_contain_text("Unsafe")
    page.problems.clear()


def test_a_download_that_stalls_ends_with_a_message(page, site):
    page.clock.install()
    page.context.route("**/{worker.js,payment.plan.yaml}", lambda route: None)  # Never answered.
    page.goto(f"{site}verify/")
    page.get_by_role("button", name="a plan that fails").click()
    page.clock.fast_forward(31_000)
    expect(page.locator("#results [role=alert]")).to_contain_text("the server did not answer")
    page.clock.fast_forward(31_000)
    expect(page.locator("#runtime [role=alert]")).to_contain_text("stopped responding")
