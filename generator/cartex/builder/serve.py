"""A preview server for a built Exchange, on loopback only."""

import os
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from cartex.core.base.findings import Unreachable
from cartex.system.windows import IS_WINDOWS

# The system's own table can be wrong, and a browser runs no module or wasm under a wrong type.
MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".wasm": "application/wasm",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".xml": "application/xml",
    ".txt": "text/plain; charset=utf-8",
    ".zip": "application/zip",
    ".acx": "application/vnd.acx.cartridge",
}


class ExchangeHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def guess_type(self, path: Any) -> str:
        return MEDIA_TYPES.get(Path(path).suffix.lower(), "application/octet-stream")

    def translate_path(self, path: str) -> str:
        """A link that leads out of the folder leads to nothing."""
        target = super().translate_path(path)
        root = os.path.realpath(self.directory)
        is_inside = "\0" not in target and Path(os.path.realpath(target)).is_relative_to(root)
        return target if is_inside else ""

    def parse_request(self) -> bool:
        """Dates count whole seconds, so one could call a file unchanged just after a rebuild."""
        is_valid = super().parse_request()
        if is_valid:
            del self.headers["If-Modified-Since"]
        return is_valid

    def list_directory(self, path: Any) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        page = Path(self.directory, "404.html")
        if code == HTTPStatus.NOT_FOUND and page.is_file():
            self.error_message_format = page.read_text(encoding="utf-8").replace("%", "%%")
        super().send_error(code, message, explain)

    def end_headers(self) -> None:
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Quiet: a preview has nobody to account to."""


class ExchangeServer(ThreadingHTTPServer):
    allow_reuse_address = not IS_WINDOWS  # There it would share a port that is in use.

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up halfway is no error."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"


def open_server(folder: Path, port: int) -> ExchangeServer:
    if not folder.is_dir():
        raise Unreachable(f"There is no folder {folder}. `cartex build` makes an Exchange.")
    try:
        return ExchangeServer(
            ("127.0.0.1", port), partial(ExchangeHandler, directory=str(folder.absolute()))
        )
    except OSError as problem:
        raise Unreachable(
            f"Can't listen on port {port}: {problem.strerror}. Try another --port."
        ) from None
