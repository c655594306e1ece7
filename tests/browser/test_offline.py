"""The workbench works offline, in both engines, behind a host that redirects its page."""

from playwright.sync_api import expect

from support.firefox import firefox
from support.static_hosts import cloudflare_pages, hosted


def test_in_chromium(page, starter):
    with hosted(cloudflare_pages, starter) as server:
        page.goto(f"{server.url}verify/index.html")
        page.wait_for_function("() => navigator.serviceWorker.controller")
        server.is_down = True
        page.context.set_offline(True)
        page.reload()
        page.get_by_role("button", name="a cartridge").click()
        expect(page.locator("[data-integrity=intact]")).to_contain_text("org.example.starter/")


def test_in_firefox(starter):
    with hosted(cloudflare_pages, starter) as server, firefox() as browser:
        browser.goto(f"{server.url}verify/index.html")
        browser.wait_for("navigator.serviceWorker.controller !== null")
        server.is_down = True
        browser.goto(f"{server.url}verify/")
        status = "document.querySelector('#runtime').textContent.match(/.*(ready|could not).*/)"
        assert "ready" in browser.wait_for(status)[0]
        browser.wait_for("!document.querySelector('[data-example$=acx]:enabled').click()")
        report = browser.wait_for("document.querySelector('[data-integrity=intact]')?.textContent")
        assert "org.example.starter/" in report
