"""The distribution API of one host. It never deletes, since many registries forbid that."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import httpx

from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.oci import replies
from cartex.oci.auth import Authenticator, denied
from cartex.oci.credentials import Credentials, stored_credentials
from cartex.oci.manifests import INDEX_TYPE, MANIFEST_TYPE, Blob, copy_checked
from cartex.oci.reference import Reference
from cartex.system import http

# Without a matching Accept, a registry answers 404 for a manifest that it has.
_ACCEPT = ", ".join(
    (
        MANIFEST_TYPE,
        INDEX_TYPE,
        "application/vnd.docker.distribution.manifest.v2+json",
        "application/vnd.docker.distribution.manifest.list.v2+json",
    )
)
_MOST_PAGES, _MOST_CHALLENGES = 1000, 3


@dataclass(frozen=True, slots=True)
class ConnectionOptions:
    """How to reach a registry."""

    plain_http: bool = False
    ca_file: Path | None = None
    credentials: Credentials | None = None
    """By default, those in Docker's config."""


class Rejected(Refused):
    """The registry said no."""

    status: int = 0


class Client:
    def __init__(self, host: str, access: ConnectionOptions, *, pushing: bool = False) -> None:
        api_host = "registry-1.docker.io" if host == "docker.io" else host
        self.host, self._actions = host, "pull,push" if pushing else "pull"
        self._base = httpx.URL(f"{'http' if access.plain_http else 'https'}://{api_host}/v2/")
        self._http = http.new_client(access.ca_file)
        self._auth = Authenticator(
            self._http,
            lambda: access.credentials or stored_credentials(host),
            plain_http=access.plain_http,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def _is_own(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self._base.scheme, self._base.netloc)

    def _send(
        self,
        method: str,
        repository: str,
        target: str | httpx.URL,
        expected: tuple[int, ...],
        headers: dict[str, str] | None = None,
        content: Callable[[], bytes | Iterator[bytes]] = bytes,
    ) -> httpx.Response:
        """Credentials go to this host alone, and only its own challenges are answered."""
        url = self._base.join(f"{repository}/{target}") if isinstance(target, str) else target
        scope = f"repository:{repository}:{self._actions}"

        def request() -> httpx.Request:
            built = self._http.build_request(method, url, headers=headers, content=content())
            if self._is_own(url) and (authorization := self._auth.header(scope)):
                built.headers["Authorization"] = authorization
            return built

        response = http.send(self._http, request)
        for _ in range(_MOST_CHALLENGES - 1):
            challenge = response.headers.get("WWW-Authenticate")
            if response.status_code != 401 or not challenge or not self._is_own(response.url):
                break
            sent = response.request.headers.get("Authorization", "")
            if sent.startswith("Basic"):  # Again would be the same, and may lock the account.
                break
            response.close()
            self._auth.challenged(challenge, scope)
            response = http.send(self._http, request)
        if response.status_code not in expected:
            raise self._failure(response, f"{method} {self.host}/{repository}")
        return response

    def _failure(self, response: httpx.Response, where: str) -> Exception:
        status = response.status_code
        said = replies.explained(status, self._auth.without_secrets(replies.error_text(response)))
        if status in (401, 403):
            action = "pull" if response.request.method in ("GET", "HEAD") else "push"
            return denied(f"Asked to {action}, it {said} {self._auth.advice()}", where)
        if status >= 500 or status in (408, 429):
            return Unreachable(f"{where}: The registry {said} Try again later.")
        rejected = Rejected(error("registry-refused", f"The registry {said}", where))
        rejected.status = status
        return rejected

    def _done(self, response: httpx.Response) -> httpx.Response:
        """Read to its end, a reply leaves its connection fit for the next request."""
        replies.small_body(response)
        return response

    def manifest(self, at: Reference) -> bytes | None:
        path = f"manifests/{at.tag}"
        response = self._send("GET", at.repository, path, (200, 404), {"Accept": _ACCEPT})
        data = replies.small_body(response)
        if response.status_code == 404:
            return None
        replies.parse_reply(data, "The registry")
        promised = at.tag if ":" in at.tag else response.headers.get("Docker-Content-Digest", "")
        if promised.startswith("sha256:") and promised != digest_of(data):
            raise replies.bad_reply(f"The manifest doesn't have the digest {promised}.", str(at))
        return data

    def put_manifest(self, at: Reference, data: bytes, media_type: str = MANIFEST_TYPE) -> bool:
        """Whether the registry took note of the manifest's subject."""
        path, headers = f"manifests/{at.tag}", {"Content-Type": media_type}
        response = self._send("PUT", at.repository, path, (200, 201), headers, lambda: data)
        return "OCI-Subject" in self._done(response).headers

    def has_blob(self, repository: str, digest: str) -> bool:
        return self._done(self._send("HEAD", repository, f"blobs/{digest}", (200, 404))).is_success

    def mount(self, repository: str, digest: str, source: str) -> bool:
        """Have the registry link a blob from another of its repositories. Not all will."""
        path = f"blobs/uploads/?{httpx.QueryParams({'mount': digest, 'from': source})}"
        try:
            return self._done(self._send("POST", repository, path, (201, 202))).status_code == 201
        except Refused:
            return False

    def put_blob(self, repository: str, blob: Blob) -> None:
        try:
            self._upload(repository, blob)
        except Rejected as rejected:
            # A retry after a lost reply finds its upload finished, or half written.
            if rejected.status not in (400, 404, 416):
                raise
            if not self.has_blob(repository, blob.digest):
                self._upload(repository, blob)

    def _upload(self, repository: str, blob: Blob) -> None:
        started = self._done(self._send("POST", repository, "blobs/uploads/", (202,)))
        if "Location" not in started.headers:
            raise replies.bad_reply("The registry began an upload, but gave no address for it.")
        url = started.url.join(started.headers["Location"]).copy_add_param("digest", blob.digest)
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(blob.size)}
        self._done(self._send("PUT", repository, url, (201, 204), headers, blob.chunks))

    def download(self, repository: str, digest: str, size: int, target: IO[bytes]) -> None:
        response = self._send("GET", repository, f"blobs/{digest}", (200,))
        try:
            is_whole = copy_checked(http.chunks(response, size), target) == (digest, size)
        except http.TooLarge:
            is_whole = False
        if not is_whole:
            message = "The registry sent other bytes than the manifest names."
            raise replies.bad_reply(message, f"{self.host}/{repository}@{digest}")

    def referrers(self, subject: Reference) -> list[JsonObject] | None:
        """None if the registry has no Referrers API."""
        found = self._pages(subject.repository, f"referrers/{subject.tag}", "manifests")
        return None if found is None else [item for item in found if isinstance(item, dict)]

    def tags(self, repository: str) -> list[str]:
        return list(map(str, self._pages(repository, "tags/list", "tags") or ()))

    def _pages(self, repository: str, path: str, key: str) -> list[object] | None:
        """The items of a paged list, or None if the registry offers no such list."""
        items: list[object] = []
        target: str | httpx.URL = path
        for _ in range(_MOST_PAGES):
            response = self._send("GET", repository, target, (200, 400, 404, 405, 406))
            if response.status_code != 200:
                self._done(response)
                return None
            page = dig(replies.json_of(response), key)
            items += page if isinstance(page, list) else ()
            if "next" not in response.links:
                return items
            target = response.url.join(response.links["next"]["url"])
        raise replies.bad_reply("The registry's list has no end.", f"{self.host}/{repository}")
