"""The Studio, used as an author would, at a subpath. Most tests share one page and its runtime."""

import json
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from browser.conftest import assert_well_behaved, watched_page
from support import made
from support.outside import ROOT


class Template(NamedTuple):
    """Two nodes between which a new one can go, and an edit that breaks the node `last`."""

    first: str
    last: str
    mistake: tuple[str, str]


TEMPLATES = {
    "plan": Template("confirm", "clean-up", ("after: [confirm]", "after: [nobody]")),
    "workflow": Template("write", "review", ('"agent": "reviewer"', '"agent": "nobody"')),
    "graph": Template("lead", "team", ('"carries": ["progress"]', '"carries": ["nobody"]')),
}
RUNTIME_START_MS = 120_000
each_kind = pytest.mark.parametrize("kind", TEMPLATES)


@pytest.fixture(scope="module")
def open_studio(browser, site):
    with watched_page(browser) as page:
        page.goto(f"{site}studio/")
        page.questions, page.agrees = [], True

        def answer(dialog):
            page.questions.append(dialog.message)
            dialog.accept() if page.agrees else dialog.dismiss()

        page.on("dialog", answer)
        yield page


@pytest.fixture
def studio(open_studio):
    open_studio.evaluate("localStorage.clear()")
    yield open_studio
    assert_well_behaved(open_studio)


@contextmanager
def refusing(page):
    """Say no to every question that the page asks, and collect them."""
    page.questions, page.agrees = [], False
    try:
        yield page.questions
    finally:
        page.agrees = True


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def start(page, kind):
    press(page, f"a new {kind}")
    expect(page.locator("#progress")).to_be_empty(timeout=RUNTIME_START_MS)
    expect(page.locator("#commands")).to_contain_text(f"my-{kind}")


def node(page, name):
    return page.locator(f"[data-node='{name}']")


def edge(page, source, target):
    return page.get_by_role("button", name=f"Edge from {source} to {target}", exact=True)


def add(page, name):
    page.get_by_label("Name of the new node").fill(name)
    page.locator("#add-node").click()
    expect(node(page, name)).to_be_focused()


def export(page):
    with page.expect_download() as download:
        press(page, "Export the draft")
    return download.value


def text_of(page):
    return Path(export(page).path()).read_text()


def type_text(page, text):
    press(page, "Text")
    page.locator(".cm-content").press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def arrow_to(page, item):
    for _ in range(20):
        if item.get_attribute("aria-pressed") == "true":
            break
        page.keyboard.press("ArrowDown")
    expect(item).to_be_focused()


@each_kind
def test_a_draft_edited_with_the_pointer_is_accepted_by_the_cli(studio, kind, cli):
    first, last, _ = TEMPLATES[kind]
    start(studio, kind)
    node(studio, first).click()
    add(studio, "extra")
    press(studio, "Join to…")
    node(studio, last).click()
    expect(edge(studio, "extra", last)).to_be_attached()
    if kind != "graph":  # A graph's other routes may stay.
        # A straight line has no width, so Playwright won't click it. This clicks its middle.
        node(studio, first).scroll_into_view_if_needed()
        x, y = edge(studio, first, last).evaluate("""path => {
            const { x, y } = path.getPointAtLength(path.getTotalLength() / 2).matrixTransform(path.getScreenCTM());
            return [x, y];
        }""")
        studio.mouse.click(x, y)
        press(studio, "Remove")
        expect(edge(studio, first, last)).to_have_count(0)
    expect(studio.locator("[data-draft-ok=true]")).to_be_visible()

    download = export(studio)
    download.save_as(name := download.suggested_filename)
    assert name.endswith(".yaml") == (kind == "plan")
    cli("lint", name)
    for command in studio.locator("#commands").inner_text().splitlines():
        cli(*command.split()[1:])
    (release,) = Path("registry").glob(f"*/com.example/my-{kind}/1.0.0.*")
    assert '"extra"' in release.read_text()


@each_kind
def test_the_keyboard_edits_the_diagram_and_every_edit_is_undone(studio, kind):
    first, last, _ = TEMPLATES[kind]
    start(studio, kind)
    texts, keys = [], studio.keyboard

    def remember_text():
        texts.append(
            studio.evaluate(
                "JSON.parse(localStorage[Object.values(sessionStorage).find(key => key in localStorage)]).text"
            )
        )

    remember_text()
    studio.get_by_role("button", name="Redo").press("Tab")
    expect(node(studio, first)).to_be_focused()
    keys.type("aextra\n")
    expect(node(studio, "extra")).to_be_focused()
    remember_text()
    keys.press("j")
    arrow_to(studio, node(studio, last))
    keys.press("Enter")
    arrow_to(studio, edge(studio, "extra", last))
    remember_text()
    keys.press("Delete")
    expect(edge(studio, "extra", last)).to_have_count(0)
    remember_text()
    arrow_to(studio, node(studio, last))
    keys.press("Delete")
    expect(node(studio, last)).to_have_count(0)
    remember_text()
    arrow_to(studio, node(studio, "extra"))
    keys.press("Enter")
    expect(studio.locator("#form input:focus")).to_have_value("extra")
    keys.press("End")
    keys.type("s")
    expect(node(studio, "extras")).to_be_visible()
    remember_text()
    type_text(studio, "gone")
    assert "extra" in texts[1]
    assert texts[3] == texts[1] != texts[2]

    for expected in reversed(texts):
        press(studio, "Undo")
        assert text_of(studio) == expected
    expect(studio.get_by_role("button", name="Undo")).to_be_disabled()
    node(studio, last).press("ControlOrMeta+Shift+z")
    expect(node(studio, "extra")).to_be_visible()
    keys.press("ControlOrMeta+z")
    expect(node(studio, "extra")).to_have_count(0)


@each_kind
def test_a_finding_points_to_its_node_and_its_line(studio, kind):
    _, last, mistake = TEMPLATES[kind]
    start(studio, kind)
    type_text(studio, text_of(studio).replace(*mistake))
    finding = studio.locator(".cx-findings li", has_text="nobody")
    finding.get_by_role("button", name=f"Show {last}").click()
    expect(node(studio, last)).to_be_focused()
    assert studio.locator(".cx-faulty").all_text_contents() == [node(studio, last).text_content()]
    go_to_line = finding.get_by_role("button", name="Go to line")
    go_to_line.click()
    expect(studio.locator(".cm-content")).to_be_focused()
    expect(studio.locator(".cm-activeLineGutter").first).to_have_text(
        go_to_line.inner_text().split()[-1]
    )


def test_a_failed_property_points_to_its_step_and_a_vacuous_pass_says_so(studio):
    start(studio, "plan")
    expect(studio.locator("[data-draft-ok]")).to_contain_text("had nothing to check")
    vacuous = studio.locator("[data-property=no-resource-deadlock]")
    expect(vacuous.get_by_text("No two steps take the same lock.")).to_be_visible()
    checked = studio.locator("[data-property=auth-before-destructive]")
    expect(checked).not_to_contain_text("nothing to check")
    type_text(studio, "plan: risky\nsteps: [{id: wipe, action: delete_all}]")
    checked.get_by_role("button", name="Show wipe").click()
    expect(node(studio, "wipe")).to_be_focused()


@each_kind
def test_nothing_replaces_or_deletes_unsaved_work_without_asking(studio, kind):
    start(studio, kind)
    add(studio, "precious")
    with refusing(studio) as questions:
        press(studio, "a new plan")
        studio.locator("[data-remix]").first.click()
        studio.get_by_role("button", name="Delete my-").click()
    assert [question.split()[0] for question in questions] == ["Leave", "Leave", "Delete"]
    expect(node(studio, "precious")).to_be_visible()
    start(studio, "plan")
    expect(node(studio, "precious")).to_have_count(0)
    studio.locator("#draft-list li", has_text="not exported").get_by_role("button").first.click()
    expect(node(studio, "precious")).to_be_visible()


def test_a_plan_is_checked_as_it_is_typed_and_as_its_form_changes(studio):
    start(studio, "plan")
    press(studio, "Text")
    studio.locator(".cm-content").press("ControlOrMeta+a")
    studio.keyboard.type("plan: risky\nsteps: [{id: wipe, action: delete_all}]")
    verdict = studio.locator("[data-property=auth-before-destructive]")
    expect(verdict).to_have_attribute("data-verdict", "fail")
    node(studio, "wipe").press("Enter")
    press(studio, "Add to steps")
    expect(studio.locator("[data-code=schema-invalid]")).to_contain_text("steps[1].action")


def test_the_form_shows_a_draft_whose_names_have_the_wrong_type(studio):
    start(studio, "workflow")
    nodes = [{"id": {"not": "text"}, "type": "task"}, {"id": "second", "type": "constructor"}]
    type_text(studio, json.dumps(made.workflow() | {"nodes": nodes}))
    expect(studio.locator("[data-draft-ok=false]")).to_be_visible()
    node(studio, "second").press("Enter")
    groups = studio.locator("""[data-path='["nodes"]'] > div > .cx-row > details > summary""")
    expect(groups).to_have_text(["nodes 1", "second"])


def test_a_full_storage_is_reported(studio):
    start(studio, "plan")
    fill = """() => {
        for (let size = 1 << 22; size >= 1; size >>= 1)
            try { localStorage[size] = "x".repeat(size); } catch {}
    }"""
    studio.evaluate(fill)
    add(studio, "precious")
    expect(studio.get_by_role("alert")).to_contain_text("can't keep the draft")
    with refusing(studio) as questions:
        press(studio, "a new graph")
    assert "It will be lost" in questions[0]
    assert "precious" in text_of(studio)


def test_axe_finds_no_serious_violation_while_editing(studio):
    start(studio, "workflow")
    add(studio, "stray")
    studio.emulate_media(reduced_motion="reduce")
    studio.evaluate((ROOT / "wasm/node_modules/axe-core/axe.min.js").read_text())
    run = "axe.run('main', { preload: false, resultTypes: ['violations'] })"
    for switch in ("Switch to dark", "Switch to light"):
        violations = studio.evaluate(run)["violations"]
        assert [v for v in violations if v["impact"] in ("serious", "critical")] == []
        studio.get_by_title(switch).click()


def test_drafts_survive_a_closed_tab_a_reload_and_a_runtime_that_cannot_load(studio, browser, site):
    for kind in TEMPLATES:
        start(studio, kind)
        add(studio, f"kept-{kind}")
    stored = studio.context.storage_state()
    # Without a service worker, no offline copy stands in for the files that are cut off.
    with browser.new_context(storage_state=stored, service_workers="block") as context:
        context.route("**/runtime/worker.js", lambda route: route.abort())
        closed, page = context.new_page(), context.new_page()
        for tab in (closed, page):
            tab.goto(f"{site}studio/")
            expect(tab.get_by_role("alert")).to_contain_text("The Studio could not load")
        type_text(closed, text_of(closed).replace("kept-graph", "typed-graph"))
        assert "typed-graph" in text_of(closed)
        closed.close()
        assert "typed-graph" in text_of(page)  # The second tab followed the first.
        context.route("**/runtime/editor.js", lambda route: route.abort())
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("The Studio could not load")
        context.unroute_all()
        press(page, "Try again")
        expect(node(page, "typed-graph")).to_be_visible(timeout=RUNTIME_START_MS)
        page.on("dialog", lambda dialog: dialog.accept())
        for kind in ("workflow", "plan"):
            page.locator("#draft-list").get_by_role("button", name=f"my-{kind}").first.click()
            expect(node(page, f"kept-{kind}")).to_be_visible()
