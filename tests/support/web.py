"""Servers on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from cartex.builder.serve import open_server


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def served(folder):
    """The URL of `folder`, which is at a subpath of its server."""
    with running(open_server(folder.parent, 0)) as server:
        yield f"{server.url}{folder.name}/"


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def is_write(self):
        return self.method not in ("GET", "HEAD")


@dataclass
class Reply:
    status: int = 200
    body: object = b""
    """Bytes, an iterator of bytes, or anything else as JSON."""
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {key.lower(): value for key, value in self.headers.items()}
        request = Request(self.command, self.path, headers, body)
        self.server.seen.append(request)
        reply = self.server.answer(request)
        if reply is None:
            self.close_connection = True
            return
        body = json.dumps(reply.body).encode() if isinstance(reply.body, dict) else reply.body
        is_whole = isinstance(body, bytes)
        self.send_response_only(reply.status)
        framing = {"content-length": len(body)} if is_whole else {"connection": "close"}
        if self.command == "HEAD" and "content-length" in reply.headers:
            framing = {}  # It gives the length of the body that GET would return.
        for key, value in (reply.headers | framing).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines([body] if is_whole else body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def scripted(answer, tls=None):
    """A server that asks `answer(request)` for each Reply. None hangs up without one."""
    server = _Server(("127.0.0.1", 0), _Handler)
    server.answer, server.seen = answer, []
    server.host = f"127.0.0.1:{server.server_port}"
    server.url = f"{'https' if tls else 'http'}://{server.host}/"
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    with running(server):
        yield server
