"""An HTTP client for one OCI registry (a server for container images).

It follows the OCI distribution specification. A registry stores blobs (file contents, named by
digest) and manifests (JSON documents that list blobs) in named repositories. The client downloads
and uploads both, and never deletes, since many registries forbid that.

It contacts the registry, and any token server, redirect or upload address that the registry names.
If it needs credentials and was given none, it reads Docker's config, which may run a credential
helper.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

import httpx
import tenacity

from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.oci import replies
from cartex.oci.auth import Authenticator
from cartex.oci.credentials import DOCKER_HUB_HOSTS, Credentials, stored_credentials
from cartex.oci.failures import (
    RangesUnsupported,
    Rejected,
    RepositoryRejected,
    denied,
    rejection,
    temporary_failure,
)
from cartex.oci.manifests import INDEX_TYPE, MANIFEST_TYPE, Blob, copy_checked
from cartex.oci.rate_limits import RateLimitPolicy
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
_MAX_PAGES = 1000
_MAX_AUTH_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class ConnectionOptions:
    """How to connect to an OCI registry: with or without TLS, trusting whom, and as which user."""

    plain_http: bool = False
    ca_file: Path | None = None
    credentials: Credentials | None = None
    """If this is None, the credentials in Docker's config are used."""
    rate_limits: RateLimitPolicy = field(default_factory=RateLimitPolicy)


class Client:
    """A connection to one OCI registry. Use it in a `with` block.

    Its methods raise `Refused` if the registry rejects a request or sends an invalid reply, and
    `Unreachable` if trying again later may help. With `pushing`, it asks for write access too.
    """

    def __init__(self, host: str, connection: ConnectionOptions, *, pushing: bool = False) -> None:
        api_host = "registry-1.docker.io" if host in DOCKER_HUB_HOSTS else host
        self.host, self._actions = host, "pull,push" if pushing else "pull"
        self._base = httpx.URL(f"{'http' if connection.plain_http else 'https'}://{api_host}/v2/")
        self._http = http.new_client(connection.ca_file)
        self._rate_limits = connection.rate_limits
        self._auth = Authenticator(
            self._http,
            lambda: connection.credentials or stored_credentials(host),
            connection.rate_limits,
            plain_http=connection.plain_http,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to the registry."""
        self._http.close()

    def _is_registry_url(self, url: httpx.URL) -> bool:
        """Return whether `url` has the registry's own scheme, host and port."""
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
        """Send a request, authenticating if asked to, and return the response unread.

        `target` is a path under the repository, or a whole URL. Raise an error unless the status is
        one of `expected`. Only requests to the registry's own host carry an Authorization header.
        """
        url = self._base.join(f"{repository}/{target}") if isinstance(target, str) else target
        scope = f"repository:{repository}:{self._actions}"

        def request() -> httpx.Request:
            built = self._http.build_request(method, url, headers=headers, content=content())
            if self._is_registry_url(url) and (authorization := self._auth.header(scope)):
                built.headers["Authorization"] = authorization
            return built

        def authenticate(state: tenacity.RetryCallState) -> None:
            challenge = http.last_result(state)
            assert isinstance(challenge, httpx.Response)
            challenge.close()
            self._auth.record_challenge(challenge.headers["WWW-Authenticate"], scope)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(self._should_authenticate),
            stop=tenacity.stop_after_attempt(_MAX_AUTH_ATTEMPTS),
            before_sleep=authenticate,
            retry_error_callback=http.last_result,
        )
        response = retrying(self._rate_limits.send, self._http, request)
        if response.status_code not in expected:
            raise self._failure(response, f"{method} {self.host}/{repository}")
        if "Authorization" in response.request.headers:
            self._auth.was_accepted = True
        return response

    def _should_authenticate(self, response: httpx.Response) -> bool:
        """Return whether the registry itself asks for credentials that are worth sending."""
        is_challenge = response.status_code == 401 and bool(
            response.headers.get("WWW-Authenticate")
        )
        # A password that was rejected would be rejected again, and that may lock the account.
        sent_password = response.request.headers.get("Authorization", "").startswith("Basic")
        return is_challenge and self._is_registry_url(response.url) and not sent_password

    def _failure(self, response: httpx.Response, where: str) -> Exception:
        """Return the error to raise for a response with an unexpected status."""
        status = response.status_code
        text = self._auth.without_secrets(replies.error_text(response))
        if temporary := temporary_failure(f"{where}: The OCI registry", response, text):
            return temporary
        if status in (401, 403):
            action = "pull" if response.request.method in ("GET", "HEAD") else "push"
            answer = replies.explained(status, text)
            return denied(f"Asked to {action}, it {answer} {self._auth.advice()}", where)
        return rejection(status, text, where)

    def _drain(self, response: httpx.Response) -> httpx.Response:
        """Read and discard the body, so that the connection can be reused. Return `response`."""
        replies.small_body(response)
        return response

    def manifest(self, reference: Reference) -> bytes | None:
        """Download a manifest, or return None if the registry doesn't have it.

        Its bytes are checked against the digest in the reference, or else the one in the reply.
        """
        path = f"manifests/{reference.tag}"
        response = self._send("GET", reference.repository, path, (200, 404), {"Accept": _ACCEPT})
        data = replies.small_body(response)
        if response.status_code == 404:
            return None
        replies.parse_reply(data, "The OCI registry")
        expected_digest = (
            reference.tag
            if ":" in reference.tag
            else response.headers.get("Docker-Content-Digest", "")
        )
        if expected_digest.startswith("sha256:") and expected_digest != digest_of(data):
            raise replies.bad_reply(
                f"The manifest doesn't have the digest {expected_digest}.", str(reference)
            )
        return data

    def manifest_digest(self, reference: Reference) -> str | None:
        """Return the digest of a manifest, or None if the registry doesn't have it.

        This asks with HEAD, which Docker Hub doesn't count as a pull. It downloads the manifest only
        if that gives no digest.
        """
        path, headers = f"manifests/{reference.tag}", {"Accept": _ACCEPT}
        response = self._send("HEAD", reference.repository, path, (200, 400, 404, 405), headers)
        digest: str = self._drain(response).headers.get("Docker-Content-Digest", "")
        if response.status_code == 404:
            return None
        if response.is_success and digest.startswith("sha256:"):
            return digest
        data = self.manifest(reference)
        return None if data is None else digest_of(data)

    def put_manifest(
        self, reference: Reference, data: bytes, media_type: str = MANIFEST_TYPE
    ) -> bool:
        """Upload a manifest, and return whether the registry recorded it as a referrer.

        A referrer is a manifest that names another as its subject, as a signature does. Only a
        registry with the Referrers API records that link.
        """
        path, headers = f"manifests/{reference.tag}", {"Content-Type": media_type}
        response = self._send("PUT", reference.repository, path, (200, 201), headers, lambda: data)
        return "OCI-Subject" in self._drain(response).headers

    def has_blob(self, repository: str, digest: str) -> bool:
        """Return whether the repository holds the blob with this digest."""
        return self._drain(self._send("HEAD", repository, f"blobs/{digest}", (200, 404))).is_success

    def mount(self, repository: str, digest: str, source: str) -> bool:
        """Ask the registry to link a blob from its repository `source`, to avoid an upload.

        Return whether it did. Not every registry supports this.
        """
        path = f"blobs/uploads/?{httpx.QueryParams({'mount': digest, 'from': source})}"
        try:
            return self._drain(self._send("POST", repository, path, (201, 202))).status_code == 201
        except Refused:
            return False

    def put_blob(self, repository: str, blob: Blob) -> None:
        """Upload a blob. If the upload's session has become invalid, start one more."""
        try:
            self._upload(repository, blob)
        except Rejected as rejected:
            # If a reply was lost and the request was repeated, the registry rejects the repeat,
            # because the session is finished or half written.
            if isinstance(rejected, RepositoryRejected) or rejected.status not in (400, 404, 416):
                raise
            if not self.has_blob(repository, blob.digest):
                self._upload(repository, blob)

    def _upload(self, repository: str, blob: Blob) -> None:
        started = self._drain(self._send("POST", repository, "blobs/uploads/", (202,)))
        if "Location" not in started.headers:
            raise replies.bad_reply("The OCI registry began an upload, but gave no address for it.")
        url = started.url.join(started.headers["Location"]).copy_add_param("digest", blob.digest)
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(blob.size)}
        self._drain(self._send("PUT", repository, url, (201, 204), headers, blob.chunks))

    def download(self, repository: str, digest: str, size: int, target: IO[bytes]) -> None:
        """Write a blob to `target`. Raise `Refused` if its digest or size is not the one given.

        The check comes at the end, so the caller must discard `target` after an error.
        """
        response = self._send("GET", repository, f"blobs/{digest}", (200,))
        try:
            is_intact = copy_checked(http.chunks(response, size), target) == (digest, size)
        except http.TooLarge:
            is_intact = False
        if not is_intact:
            message = "The OCI registry sent a blob that doesn't match its digest or size."
            raise replies.bad_reply(message, f"{self.host}/{repository}@{digest}")

    def download_range(self, blob: Reference, offset: int, length: int) -> bytes:
        """Return a part of a blob, which the caller must verify.

        Raise `RangesUnsupported` if the registry doesn't send parts. OCI only recommends that.
        """
        headers = {"Range": f"bytes={offset}-{offset + length - 1}", "Accept-Encoding": "identity"}
        response = self._send("GET", blob.repository, f"blobs/{blob.tag}", (200, 206, 501), headers)
        if response.status_code != 206:
            response.close()
            raise RangesUnsupported
        try:
            return http.body(response, length)
        except http.TooLarge:
            raise replies.bad_reply("The OCI registry sent too many bytes.", str(blob)) from None

    def referrers(self, subject: Reference) -> list[JsonObject] | None:
        """Return the descriptors of the manifests that name `subject` as their subject.

        Return None if the registry has no Referrers API.
        """
        items = self._paged_list(subject.repository, f"referrers/{subject.tag}", "manifests")
        return None if items is None else [item for item in items if isinstance(item, dict)]

    def tags(self, repository: str) -> list[str]:
        """Return the repository's tags, or an empty list if the registry doesn't list them."""
        return list(map(str, self._paged_list(repository, "tags/list", "tags") or ()))

    def _paged_list(self, repository: str, path: str, key: str) -> list[object] | None:
        """Return the items under `key` on every page of a list, or None if it isn't offered."""
        items: list[object] = []
        target: str | httpx.URL = path
        for _ in range(_MAX_PAGES):
            response = self._send("GET", repository, target, (200, 400, 404, 405, 406))
            if response.status_code != 200:
                self._drain(response)
                return None
            page = dig(replies.json_of(response), key)
            items += page if isinstance(page, list) else ()
            if "next" not in response.links:
                return items
            target = response.url.join(response.links["next"]["url"])
        raise replies.bad_reply(
            "The OCI registry sent a list with too many pages.", f"{self.host}/{repository}"
        )
