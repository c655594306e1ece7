"""A web server for previewing a built Exchange (a static site) on this machine.

It listens on 127.0.0.1 only, serves the files of one folder, and writes nothing.
"""

import os
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from cartex.core.base.findings import Unreachable
from cartex.system.windows import IS_WINDOWS

# The system's own table of media types can be wrong, and a browser refuses to run a JavaScript
# module or WebAssembly that is served with the wrong type.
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
    """Answers GET and HEAD requests with files from the folder, as a static host would."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def guess_type(self, path: Any) -> str:
        """Return the media type for the file's extension."""
        return MEDIA_TYPES.get(Path(path).suffix.lower(), "application/octet-stream")

    def translate_path(self, path: str) -> str:
        """Return the file for a URL's path, or "" (not found) if a link leads out of the folder."""
        target = super().translate_path(path)
        root = os.path.realpath(self.directory)
        is_inside = "\0" not in target and Path(os.path.realpath(target)).is_relative_to(root)
        return target if is_inside else ""

    def parse_request(self) -> bool:
        """Parse the request, and drop `If-Modified-Since` so that the file is always sent.

        That header counts whole seconds, so it could miss a rebuild within the same second.
        """
        is_valid = super().parse_request()
        if is_valid:
            del self.headers["If-Modified-Since"]
        return is_valid

    def list_directory(self, path: Any) -> None:
        """Answer 404 instead of listing a folder that has no index page."""
        self.send_error(HTTPStatus.NOT_FOUND)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Send an error response. For 404, use the Exchange's own page if it has one."""
        page = Path(self.directory, "404.html")
        if code == HTTPStatus.NOT_FOUND and page.is_file():
            self.error_message_format = page.read_text(encoding="utf-8").replace("%", "%%")
        super().send_error(code, message, explain)

    def end_headers(self) -> None:
        """Add headers that stop the browser from guessing types or using stale copies."""
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing. A preview needs no access log."""


class ExchangeServer(ThreadingHTTPServer):
    """The preview server, which handles each connection on a thread of its own."""

    # On Windows this option would let the server bind a port that another program is using.
    allow_reuse_address = not IS_WINDOWS

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore a failed request. The usual cause is a browser that closed its connection."""

    @property
    def url(self) -> str:
        """Return the address of the Exchange's home page."""
        return f"http://127.0.0.1:{self.server_port}/"


def open_server(folder: Path, port: int) -> ExchangeServer:
    """Return a server for `folder` that is bound to `port`. Call its `serve_forever` to run it.

    Raise `Unreachable` if the folder is missing or the port can't be used.
    """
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
