"""Static hosts, imitated on loopback from their documentation and their upload tools' source."""

import mimetypes
from contextlib import contextmanager
from urllib.parse import quote, unquote

from support.web import Reply, scripted


def _file(folder, path, status=200):
    if not (folder / path).is_file():
        return None
    media_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return Reply(status, (folder / path).read_bytes(), {"content-type": media_type})


def _redirect(status, path):
    return Reply(status, headers={"location": f"/{quote(path)}"})


def _not_found(folder):
    return _file(folder, "404.html", 404) or Reply(404)


def _pages(folder, path):
    """Serve `x/` from its index, `x` from `x.html`, and redirect a folder's name to `x/`."""
    if path == "" or path.endswith("/"):
        return _file(folder, f"{path}index.html") or _not_found(folder)
    if (folder / path).is_dir():
        return _redirect(301, f"{path}/")
    return _file(folder, path) or _file(folder, f"{path}.html") or _not_found(folder)


def _has_dot_name(path):
    return any(name.startswith(".") and name != ".well-known" for name in path.split("/"))


def github_pages(folder, path):
    """A branch is served through Jekyll, which drops these names unless `.nojekyll` is there."""
    is_dropped = any(name.startswith((".", "_")) for name in path.split("/"))
    if is_dropped and not (folder / ".nojekyll").exists():
        return _not_found(folder)
    return _pages(folder, path)


def gitlab_pages(folder, path):
    reply = _pages(folder, path)
    reply.headers["vary"] = "Origin"
    return reply


def cloudflare_pages(folder, path):
    """Every `.html` is redirected away. With no `404.html`, a missing file gets the home page."""
    if path.endswith(".html") and (folder / path).is_file():
        return _redirect(308, path.removesuffix("index.html").removesuffix(".html"))
    reply = _pages(folder, path)
    if reply.status == 404 and not (folder / "404.html").exists():
        return _file(folder, "index.html") or reply
    return reply


def netlify(folder, path):
    return _not_found(folder) if _has_dot_name(path) else _pages(folder, path)


def object_store(folder, path):
    """There are no index documents. A visitor who may not list keys is denied a missing one."""
    denied = b"<Error><Code>AccessDenied</Code></Error>"
    return _file(folder, path) or Reply(403, denied, {"content-type": "application/xml"})


STATIC_HOSTS = [github_pages, gitlab_pages, cloudflare_pages, netlify, object_store]


@contextmanager
def hosted(host, folder):
    """A server on which `host` serves `folder`. If `server.is_down` is set, it hangs up instead."""

    def answer(request):
        # S3 reads a plus sign in a path as a space.
        path = request.path.replace("+", " ") if host is object_store else request.path
        return None if server.is_down else host(folder, unquote(path[1:]))

    with scripted(answer) as server:
        server.is_down = False
        yield server
