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


@pytest.fixture
def page(browser):
    """A page that fails its test on a console error, a policy violation or an outside request."""
    context = browser.new_context()
    page = context.new_page()
    page.problems, page.requested = [], []
    context.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
    context.on("weberror", lambda event: page.problems.append(str(event.error)))
    context.on("request", lambda request: page.requested.append(request.url))
    yield page
    context.close()
    assert page.problems == []
    assert [
        url
        for url in page.requested
        if not url.startswith(("http://127.0.0.1:", "blob:", "data:", "file:"))
    ] == []
