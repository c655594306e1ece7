"""Answering a registry's challenges, Basic or Bearer."""

import re
import threading
from collections.abc import Callable
from functools import cache

import httpx

from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import quoted
from cartex.core.parsing.jsontext import dig
from cartex.oci.credentials import IDENTITY_TOKEN, Credentials
from cartex.oci.replies import json_of
from cartex.system import http

_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]*))')


class Authenticator:
    """Holds one host's credentials. They are looked up only once the host asks for some."""

    def __init__(
        self, client: httpx.Client, find: Callable[[], Credentials | None], *, plain_http: bool
    ) -> None:
        self._client, self._find, self._plain_http = client, cache(find), plain_http
        self._lock = threading.Lock()
        self._challenge: dict[str, str] = {}
        self._tokens: dict[str, str] = {}
        self._secrets: set[str] = set()

    @property
    def credentials(self) -> Credentials | None:
        with self._lock:
            if found := self._find():
                self._secrets |= {found.password, found.basic}
            return found

    def header(self, scope: str) -> str | None:
        """The Authorization to send, by the last challenge."""
        match self._challenge.get("scheme"):
            case "basic":
                return f"Basic {self.credentials.basic}" if self.credentials else None
            case "bearer":
                if scope not in self._tokens:
                    self._tokens[scope] = self._new_token(scope)
                return f"Bearer {self._tokens[scope]}"
        return None

    def challenged(self, challenge: str, scope: str) -> None:
        """Whatever was sent has expired or doesn't suffice. A Basic realm is a label, no URL."""
        values = {key.lower(): a or b for key, a, b in _PARAMETER.findall(challenge)}
        self._challenge = values | {"scheme": challenge.partition(" ")[0].lower()}
        self._tokens.pop(scope, None)

    def without_secrets(self, text: str) -> str:
        """Some servers quote a request's headers in their errors."""
        for secret in filter(None, list(self._secrets)):
            text = text.replace(secret, "***")
        return text

    def _new_token(self, scope: str) -> str:
        realm, credentials = self._challenge.get("realm", ""), self.credentials
        if not realm.startswith(("https://", "http://") if self._plain_http else "https://"):
            raise denied(f"It names the token server {quoted(realm)}, which is no HTTPS address.")
        query = {"service": self._challenge.get("service", ""), "scope": scope}

        def request() -> httpx.Request:
            if credentials and credentials.username == IDENTITY_TOKEN:
                grant = {"grant_type": "refresh_token", "refresh_token": credentials.password}
                form = query | grant | {"client_id": "cartex"}
                return self._client.build_request("POST", realm, data=form)
            headers = {"Authorization": f"Basic {credentials.basic}"} if credentials else {}
            url = httpx.URL(realm).copy_merge_params(query)
            return self._client.build_request("GET", url, headers=headers)

        response = http.send(self._client, request)
        if response.status_code != 200:
            response.close()
            raise denied(f"Its token server answered {response.status_code}. {self.advice()}")
        answer = json_of(response, "The registry's token server")
        token = dig(answer, "token") or dig(answer, "access_token")
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise denied("Its token server sent no token.")
        self._secrets.add(token)
        return token

    def advice(self) -> str:
        if credentials := self.credentials:
            return f"Check the password of {quoted(credentials.username)}, and that user's rights."
        return (
            "No credentials were found. Run `docker login`, "
            "or set CARTEX_REGISTRY_USERNAME and CARTEX_REGISTRY_PASSWORD."
        )


def denied(message: str, where: str = "") -> Refused:
    return Refused(error("registry-denied", f"The registry denied access. {message}", where))
