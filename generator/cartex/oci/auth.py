"""Authenticate to an OCI registry (a server for container images).

A registry answers 401 with a challenge, its `WWW-Authenticate` header. For a Basic challenge the
user's password goes to the registry itself. For a Bearer challenge this module sends it to the
token server that the challenge names, and gets a token back. Tokens are kept only in memory.
"""

import re
import threading
from collections.abc import Callable
from functools import cache

import httpx

from cartex.core.base.messages import quoted
from cartex.core.parsing.jsontext import dig
from cartex.oci.credentials import IDENTITY_TOKEN, Credentials
from cartex.oci.failures import denied, temporary_failure
from cartex.oci.rate_limits import RateLimitPolicy
from cartex.oci.replies import error_text, json_of

_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]*))')


class Authenticator:
    """Makes the Authorization headers for one host.

    `find_credentials` is called only once the host has asked for credentials or denied access.
    """

    def __init__(
        self,
        client: httpx.Client,
        find_credentials: Callable[[], Credentials | None],
        rate_limits: RateLimitPolicy,
        *,
        plain_http: bool,
    ) -> None:
        self._client = client
        self._find_credentials = cache(find_credentials)
        self._rate_limits = rate_limits
        self._plain_http = plain_http
        self.was_accepted = False
        """Whether the host has accepted the user's login for some request."""
        self._lock = threading.Lock()
        self._challenge: dict[str, str] = {}
        self._tokens: dict[str, str] = {}
        self._secrets: set[str] = set()

    @property
    def credentials(self) -> Credentials | None:
        """The user's credentials for this host, or None if there are none."""
        with self._lock:
            credentials = self._find_credentials()
            if credentials:
                self._secrets |= {credentials.password, credentials.basic}
            return credentials

    def header(self, scope: str) -> str | None:
        """Return the Authorization header that answers the latest challenge, or None.

        `scope` names a repository and the actions on it. If there is no token for it yet, this
        requests one, and raises `Refused` if the token server gives none.
        """
        match self._challenge.get("scheme"):
            case "basic":
                return f"Basic {self.credentials.basic}" if self.credentials else None
            case "bearer":
                if scope not in self._tokens:
                    self._tokens[scope] = self._new_token(scope)
                return f"Bearer {self._tokens[scope]}"
        return None

    def record_challenge(self, challenge: str, scope: str) -> None:
        """Record a new challenge, and forget the token for `scope`, which the host has rejected."""
        values = {
            key.lower(): in_quotes or bare for key, in_quotes, bare in _PARAMETER.findall(challenge)
        }
        self._challenge = values | {"scheme": challenge.partition(" ")[0].lower()}
        self._tokens.pop(scope, None)

    def without_secrets(self, text: str) -> str:
        """Return `text` with passwords and tokens masked. Some servers echo them in errors."""
        for secret in filter(None, list(self._secrets)):
            text = text.replace(secret, "***")
        return text

    def _new_token(self, scope: str) -> str:
        """Request a token from the server whose URL is the Bearer challenge's `realm`.

        A Basic challenge has a realm too, but that one is only a label, and is never contacted.
        """
        realm, credentials = self._challenge.get("realm", ""), self.credentials
        if not realm.startswith(("https://", "http://") if self._plain_http else "https://"):
            raise denied(
                f"It names the token server {quoted(realm)}, which is not an HTTPS address."
            )
        query = {"service": self._challenge.get("service", ""), "scope": scope}

        def request() -> httpx.Request:
            if credentials and credentials.username == IDENTITY_TOKEN:
                grant = {"grant_type": "refresh_token", "refresh_token": credentials.password}
                form = query | grant | {"client_id": "cartex"}
                return self._client.build_request("POST", realm, data=form)
            headers = {"Authorization": f"Basic {credentials.basic}"} if credentials else {}
            url = httpx.URL(realm).copy_merge_params(query)
            return self._client.build_request("GET", url, headers=headers)

        sender = "The OCI registry's token server"
        response = self._rate_limits.send(self._client, request)
        if response.status_code != 200:
            text = self.without_secrets(error_text(response))
            raise temporary_failure(sender, response, text) or denied(
                f"Its token server answered {response.status_code}. {self.advice()}"
            )
        answer = json_of(response, sender)
        token = dig(answer, "token") or dig(answer, "access_token")
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise denied("Its token server sent no token.")
        self._secrets.add(token)
        return token

    def advice(self) -> str:
        """Return a sentence that tells the user what to do after access was denied."""
        if credentials := self.credentials:
            if self.was_accepted:
                return (
                    f"It accepted the login, so check the rights of {quoted(credentials.username)}."
                )
            return f"Check the password of {quoted(credentials.username)}, and that user's rights."
        return (
            "No credentials were found. Run `docker login`, "
            "or set CARTEX_REGISTRY_USERNAME and CARTEX_REGISTRY_PASSWORD."
        )
