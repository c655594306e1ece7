"""Drive the installed Firefox through geckodriver. Playwright can only drive a build of its own."""

import re
import subprocess
from contextlib import contextmanager

import httpx

from support.outside import program
from support.web import Reply, scripted

_POLL = """const [done] = arguments;
const poll = () => { const value = %s; value ? done(value) : setTimeout(poll, 50); };
poll();"""


class Firefox:
    def __init__(self, client):
        self._client, self._session = client, "/session"

    def command(self, name, **body):
        reply = self._client.post(f"{self._session}/{name}".rstrip("/"), json=body)
        assert reply.is_success, reply.text
        return reply.json()["value"]

    def goto(self, url):
        self.command("url", url=url)

    def wait_for(self, expression):
        """Return the value of a JavaScript expression, as soon as that is truthy."""
        return self.command("execute/async", script=_POLL % expression, args=[])

    def start(self, proxy):
        options = {"binary": program("firefox-esr"), "args": ["-headless"]}
        wanted = {
            "moz:firefoxOptions": options,
            "timeouts": {"script": 90_000},
            "proxy": {"proxyType": "manual", "httpProxy": proxy, "sslProxy": proxy},
        }
        self._session += "/" + self.command("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def quit(self):
        self._client.delete(self._session)


@contextmanager
def firefox():
    """A new Firefox. Its own requests, such as for updates, end at a proxy that refuses them."""
    command = [program("geckodriver"), "--port", "0", "--websocket-port", "0"]
    with (
        scripted(lambda _: Reply(403)) as proxy,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver,
    ):
        try:
            address = re.search(r"127\.0\.0\.1:\d+", driver.stdout.readline())[0]
            with httpx.Client(base_url=f"http://{address}", timeout=120, trust_env=False) as client:
                browser = Firefox(client)
                browser.start(proxy.host)
                try:
                    yield browser
                finally:
                    browser.quit()
        finally:
            driver.terminate()
