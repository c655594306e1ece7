"""The distribution API."""

import httpx

from cartex.core.findings import Refused, Unreachable, error
from cartex.core.text import quoted
from cartex.oci.manifests import INDEX_TYPE, MANIFEST_TYPE, Blob
from cartex.oci.reference import Reference


class Client:
    def __init__(self, host: str, *, plain_http: bool) -> None:
        self._host = host
        base = f"{'http' if plain_http else 'https'}://{host}/v2/"
        self._http = httpx.Client(base_url=base, timeout=httpx.Timeout(60, connect=5))

    def close(self) -> None:
        self._http.close()

    def _send(self, request: httpx.Request, *expected: int) -> httpx.Response:
        try:
            response = self._http.send(request)
        except httpx.TransportError as problem:
            raise Unreachable(f"Can't reach {self._host}: {problem}.") from None
        if response.status_code not in expected:
            message = f"The registry answered {response.status_code}: {quoted(response.text, 300)}."
            raise Refused(
                error("registry-refused", message, f"{request.method} {request.url.path}")
            )
        return response

    def manifest(self, at: Reference) -> bytes | None:
        """Without a matching Accept, a registry answers 404 for a manifest that it has."""
        accept = {"Accept": f"{MANIFEST_TYPE}, {INDEX_TYPE}"}
        request = self._http.build_request(
            "GET", f"{at.repository}/manifests/{at.tag}", headers=accept
        )
        response = self._send(request, 200, 404)
        return response.content if response.status_code == 200 else None

    def put_manifest(self, at: Reference, manifest: bytes) -> None:
        path, headers = f"{at.repository}/manifests/{at.tag}", {"Content-Type": MANIFEST_TYPE}
        self._send(self._http.build_request("PUT", path, content=manifest, headers=headers), 201)

    def put_blob(self, repository: str, blob: Blob) -> None:
        build = self._http.build_request
        if self._send(build("HEAD", f"{repository}/blobs/{blob.digest}"), 200, 404).is_success:
            return
        started = self._send(build("POST", f"{repository}/blobs/uploads/"), 202)
        url = started.url.join(started.headers["Location"]).copy_add_param("digest", blob.digest)
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(blob.size)}
        with blob.open() as content:
            self._send(build("PUT", url, content=content, headers=headers), 201)
