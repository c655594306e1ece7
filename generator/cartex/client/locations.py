"""Where an Exchange's files come from: a folder or a web address."""

import os
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from cartex.core.exchange.merkle import Fetch, changed, missing
from cartex.core.exchange.root import ROOT_FILE
from cartex.core.findings import Unreachable, UsageError
from cartex.system import http
from cartex.system.exchange_folder import ExchangeFolder


def is_remote(location: str) -> bool:
    return location.startswith(("http://", "https://", "oci://"))


def fetcher(location: str, token_variable: str | None = None) -> Fetch:
    if location.startswith(("http://", "https://")):
        return _Web(location, os.environ.get(token_variable) if token_variable else None).fetch
    folder = Path(
        url2pathname(urlsplit(location).path) if location.startswith("file:") else location
    )
    if not (folder / ROOT_FILE).is_file():
        raise Unreachable(f"There is no Exchange at {location}: it has no {ROOT_FILE}.")
    return ExchangeFolder(folder).fetch


class _Web:
    def __init__(self, url: str, token: str | None) -> None:
        parts = urlsplit(url)
        if "@" in parts.netloc or not parts.hostname:
            raise UsageError(
                "An Exchange's address needs a host, and may hold no password. Use --token-env."
            )
        path = parts.path.removesuffix(ROOT_FILE).removesuffix("index.html").rstrip("/")
        self._base = f"{parts.scheme}://{parts.netloc}{path}/"
        self._client = http.new_client()
        if token:
            self._client.headers["Authorization"] = f"Bearer {token.strip()}"

    def fetch(self, path: str, most: int) -> bytes:
        fresh = {"Cache-Control": "no-cache"} if path == ROOT_FILE else {}
        response = http.send(
            self._client,
            lambda: self._client.build_request("GET", self._base + quote(path), headers=fresh),
        )
        status = response.status_code
        if status != 200:
            response.close()
            if status == 404 and path != ROOT_FILE:
                raise missing(path)
            advice = " If it is private, name a token's variable with --token-env." * (
                status in (401, 403)
            )
            raise Unreachable(f"{self._base}{path} answered {status}.{advice}")
        try:
            return http.body(response, most)
        except http.TooLarge:
            raise changed(path) from None
