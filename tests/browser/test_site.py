"""The site, used as a visitor would, at a subpath."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree import ElementTree

from playwright.sync_api import expect

import cartex
from support import made
from support.outside import ROOT
from support.pages import pick
from support.web import served

OURS = "artifacts/{}/org.example.starter/{}/1.0.0/index.html"
PAGE_TYPES = [
    *("index.html", "catalog/index.html", "catalog/kind/plan/index.html", "catalog/tags.html"),
    OURS.format("cartridge", "incident-response"),
    OURS.format("cartridge", "commit-messages"),
    OURS.format("capsule", "release-handover"),
    OURS.format("workflow", "hotfix-release"),
    OURS.format("graph", "delivery-team"),
    OURS.format("plan", "order-refund"),
    *("docs/index.html", "docs/reference/trust/index.html"),
]
# The themes differ only in colour, so the second needs only the rules that look at it.
THEMES = [
    ("default", {}, "Switch to dark"),
    ("slate", {"runOnly": ["color-contrast", "link-in-text-block"]}, "Switch to light"),
]
RUN_AXE = """rules => axe.run({ ...rules, preload: false, resultTypes: ["violations"] })
    .then(result => result.violations)"""


def test_discover_inspect_verify_download_remix_export(page, site, cli):
    page.goto(site)
    expect(page.locator("#search-box")).to_be_visible()
    page.wait_for_function(
        "() => performance.getEntriesByType('resource').some(r => r.name.endsWith('site.js'))"
    )
    page.keyboard.press("/")
    page.keyboard.type("hotfx")
    page.locator("[data-hit=hotfix-release]").wait_for()
    assert page.url.endswith("?q=hotfx")
    page.reload()
    page.locator("[data-hit=hotfix-release] a").click()
    expect(page.locator("[data-node]").first).to_be_visible()
    expect(page.get_by_role("link", name="org.example.starter/safe-release@1.0.0")).to_be_visible()
    expect(page.locator("pre").first).to_contain_text(f"--from {site}")
    assert page.locator("[data-integrity]").count() == 0
    assert not [url for url in page.requested if "sitemap" in url]
    page.get_by_role("button", name="Verify in this browser").click()
    expect(page.locator("[data-integrity=intact]")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    parent = cartex.verify(Path(download.value.path()).read_bytes())
    assert parent.ok

    page.get_by_role("link", name="Remix", exact=True).click()
    expect(page.locator("[data-draft-ok=true]")).to_be_visible()
    page.get_by_label("license", exact=True).fill("not a licence")
    expect(page.locator("[data-code=license-invalid]")).to_be_visible()
    page.get_by_label("license", exact=True).fill("MIT")
    expect(page.locator("[data-draft-ok=true]")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export the draft").click()
    download.value.save_as(download.value.suggested_filename)
    draft = json.loads(Path("hotfix-release-remix.cal.json").read_text())
    assert ("integrity" in draft, draft["license"], draft["lineage"]["parents"][0]["digest"]) == (
        False,
        "MIT",
        parent.digest,
    )
    for command in page.locator("#commands").inner_text().splitlines():
        cli(*command.split()[1:])
    assert Path("registry/cals/com.example/hotfix-release-remix/1.0.0.cal.json").exists()


def test_search_ranks_as_the_cli_does_and_finds_the_manual(page, site, starter, cli):
    page.goto(f"{site}docs/index.html")
    page.wait_for_function(
        "() => performance.getEntriesByType('resource').some(r => r.name.endsWith('site.js'))"
    )
    page.locator("#search-box").press_sequentially("sql-m")
    expect(page.locator("#suggestions a")).to_have_text("sql-migrations")
    page.locator("#search-box").fill("waiver")
    page.keyboard.press("Enter")
    expect(page.locator("[data-hit^='docs/']").first).to_be_visible()
    script = "async query => (await import('./assets/search.js')).search(query, 10, [])"
    for query in (
        "release",
        "migrat",
        "kind:plan",
        '"commit message"',
        "релиз 数据库 test",
        "roll back a failed release after an incident in production",
    ):
        assert page.evaluate(script, query) == cli("search", query, "--in", starter, "--json").lines


def test_an_open_page_goes_on_searching_after_a_new_build(page, team):
    config = team.registry / "cartex.toml"
    config.write_text(config.read_text().replace("site = false", ""))
    team.release(name="first")
    script = (
        "async q => (await (await import('./assets/search.js')).search(q, 9, [])).map(h => h.id)"
    )
    with served(team.build()) as url:
        page.goto(f"{url}index.html")
        assert page.evaluate(script, "zzz ") == []
        team.release(name="second")
        team.build()
        assert page.evaluate(script, "twice ") == ["first", "second"]
    page.problems = [problem for problem in page.problems if "404" not in problem]


def test_the_workbench_ignores_a_link_to_something_that_is_no_address(page, site):
    page.goto(f"{site}verify/?open=http://")
    expect(page.locator("#runtime")).to_contain_text("ready")


def test_the_workbench(page, site, cartridge):
    page.goto(f"{site}verify/")
    page.get_by_role("button", name="a plan that fails").click()
    failing = page.locator("[data-property=no-conflicting-destructive]")
    for _ in range(4):
        failing.get_by_role("button", name="Next event").click()
    expect(failing).to_contain_text("4 of 4: refund begins")
    expect(page.locator("[data-node][data-state=active]")).to_have_count(2)

    pick(page, {"c.acx": cartridge})
    page.get_by_label("Find inside").fill("twice")
    expect(page.locator("mark")).to_have_text("twice")
    page.locator("summary", has_text="review/scripts/run.sh").click()
    expect(page.get_by_text("echo hi")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the report as JSON").click()
    assert (
        json.loads(Path(download.value.path()).read_text()) == cartex.inspect(cartridge).to_json()
    )
    pick(
        page,
        {"trust.json": made.trust_registry(status="revoked", revocationReason="key-compromise")},
    )
    expect(page.locator("[data-integrity=intact][data-ok=false]")).to_contain_text("compromised")

    memory = made.memory("m", "Сборка занимает час.")
    pick(
        page,
        {
            "c.json": json.dumps(made.capsule(memory)).encode(),
            "m.json": json.dumps([memory]).encode(),
        },
    )
    expect(page.locator("[data-records=context_capsule]")).to_contain_text("Сборка занимает час.")


def test_the_workbench_works_offline_and_a_new_build_replaces_it(page, starter, tmp_path, cli):
    made.skill(tmp_path / "registry/sources")
    copy = shutil.copytree(starter, tmp_path / "exchange")
    with served(copy) as url:
        page.goto(f"{url}verify/")
        page.wait_for_function("() => navigator.serviceWorker.controller")
        (first,) = page.evaluate("caches.keys()")
        cli("build", "--out", copy, "--publisher", "org.example")
        page.reload()
        page.evaluate(
            "navigator.serviceWorker.ready.then(registration => registration.update()).then(() => 0)"
        )
        while page.evaluate("caches.keys()").count(first):
            page.wait_for_timeout(100)
    page.context.set_offline(True)
    page.reload()
    page.get_by_role("button", name="a cartridge").click()
    expect(page.locator("[data-integrity=intact]")).to_contain_text("org.example/review")
    expect(page.get_by_text("Browse the files")).to_be_visible()


def test_every_page_type_is_accessible_and_fits_a_phone(page, site):
    axe = (ROOT / "wasm/node_modules/axe-core/axe.min.js").read_text()
    page.emulate_media(reduced_motion="reduce")
    plan = "data/artifacts/plans/org.example.starter/order-refund/1.0.0.plan.json"
    live = {
        "index.html?q=release": "[data-hit]",
        f"verify/?open={plan}": "[data-property]",
        f"studio/?remix={plan}": "[data-property]",
    }
    faults = []
    for path, ready in (dict.fromkeys(PAGE_TYPES, "h1") | live).items():
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(site + path)
        expect(page.locator(ready).first).to_be_visible()
        page.evaluate(axe)
        for scheme, rules, switch in THEMES:
            expect(page.locator("body")).to_have_attribute("data-md-color-scheme", scheme)
            faults += [
                (path, scheme, v["id"], v["nodes"][0]["html"][:150])
                for v in page.evaluate(RUN_AXE, rules)
                if v["impact"] in ("serious", "critical")
            ]
            page.get_by_title(switch).click()
        page.set_viewport_size({"width": 360, "height": 740})
        if page.evaluate("document.documentElement.scrollWidth") > 360:
            faults.append((path, "overflow"))
    assert faults == []


def test_static_pages_open_from_a_file(page, starter):
    page.emulate_media(color_scheme="dark")
    page.goto((starter / "index.html").as_uri())
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    page.get_by_role("link", name="cartridge", exact=True).click()
    page.locator(".cx-card a").first.click()
    expect(page.get_by_role("link", name="Download")).to_have_css("cursor", "pointer")
    expect(page.get_by_role("link", name="Download")).to_have_css("font-weight", "600")
    expect(page.locator("#search-box")).to_be_hidden()


def test_every_link_leads_somewhere(starter):
    pages = [path for path in starter.rglob("*.html") if path.name != "404.html"]
    assert len(pages) > 50
    for path in pages:
        for link in re.findall(
            r'<(?:a|link|script|img)\b[^>]*?(?:href|src)="([^"#]+)', path.read_text()
        ):
            target = urlsplit(urljoin(path.as_uri(), link))
            assert target.scheme == "https" or Path(unquote(target.path)).exists(), (path, link)


def test_publishers_text_stays_text(page, tmp_path, cli):
    evil = "<img src=x onerror=alert(1)></title><!--slot:main-->{{ 7 * 7 }}'$(id)\"\uffff"
    body = f"{evil}\n\n[a](javascript:alert(1)) [b](JaVa&#x53;cript:alert(1)) "
    body += "![c](https://example.org/c.png)\n\n| a |\n|--:|\n| b |\n"
    sources = tmp_path / "registry/sources"
    made.skill(
        sources,
        description=json.dumps(evil),
        body=body,
        files={"x.html": f"<script>alert(1)</script>{evil}", "x.svg": evil},
    )
    made.write(
        sources,
        {"p.json": {"plan": "evil", "description": evil, "nodes": [{"id": evil, "action": evil}]}},
    )
    made.write(
        sources.parent,
        {
            "cartex.toml": f"name = {json.dumps(evil)}\ncolour = '#123456'\nlogo = 'l.png'",
            "l.png": b"\x89PNG",
        },
    )
    cli("build", "--publisher", "org.example")
    out = tmp_path / "dist/exchange"
    assert not [*out.rglob("x.html"), *out.rglob("x.svg")]
    for name in ("feed.xml", "sitemap.xml"):
        ElementTree.parse(out / name)
    with served(out) as url:
        for path in (
            "index.html",
            *(
                f"artifacts/{name}/1.0.0/"
                for name in ("plan/org.example/evil", "cartridge/org.example/review")
            ),
        ):
            page.goto(url + path)
            assert page.locator("main").inner_text().count("{{ 7 * 7 }}") >= 1
            assert (
                page.locator(".cx-page :is(img, script, [style]), a[href^='javascript' i]").count()
                == 0
            )
        expect(page.get_by_role("link", name="Download")).to_have_css(
            "background-color", "rgb(18, 52, 86)"
        )
