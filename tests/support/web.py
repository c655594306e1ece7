"""Serving a folder on loopback."""

import threading
from contextlib import contextmanager

from cartex.exchange.serve import open_server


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
