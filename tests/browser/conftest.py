from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support.outside import program
from support.web import served

expect.set_options(timeout=30_000)
QUIET = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def site(starter):
    with served(starter) as url:
        yield url


@contextmanager
def watched_page(browser):
    """A page that notes console errors, policy violations and requests, its workers' too."""
    with browser.new_context() as context:
        page = context.new_page()
        page.problems, page.requested = [], []
        context.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
        context.on("weberror", lambda event: page.problems.append(str(event.error)))
        context.on("request", lambda request: page.requested.append(request.url))
        yield page


def assert_well_behaved(page):
    local = ("http://127.0.0.1:", "blob:", "data:", "file:")
    problems, page.problems = page.problems, []
    assert problems == []
    assert [url for url in page.requested if not url.startswith(local)] == []
    # That pack is for imports that the build failed to trace, and the offline copy lacks it.
    assert [url for url in page.requested if url.endswith("/rest.zip")] == []


@pytest.fixture
def page(browser):
    """A new visitor's page. An error, a policy violation or an outside request fails the test."""
    with watched_page(browser) as page:
        yield page
    assert_well_behaved(page)


@pytest.fixture(scope="module")
def open_workbench(browser, site):
    with watched_page(browser) as page:
        page.goto(f"{site}verify/")
        expect(page.locator("#runtime")).to_contain_text("ready")
        yield page
    assert_well_behaved(page)


@pytest.fixture
def workbench(open_workbench):
    """Like `page`, but a module's tests share it and its running verifier. Don't navigate it."""
    yield open_workbench
    assert_well_behaved(open_workbench)
