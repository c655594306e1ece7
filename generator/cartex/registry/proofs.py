"""Proof that a key's holder controls a publisher's name (ACX 4.3)."""

import base64
import os
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dns.exception
import dns.resolver
import httpx
import jwt

from cartex.core.base.findings import Refused, Unreachable, UsageError, error
from cartex.core.base.messages import quoted
from cartex.core.base.timestamps import format_time
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.signing.keys import PublicKey, Signer
from cartex.core.trust.registry import GITHUB_ISSUER, NamespaceProof, challenge_record, github_owner
from cartex.system import http
from cartex.system.context import ed25519_verify

_DNS_SECONDS, _LARGEST_REPLY = 8, 1 << 20
_KEPT_CLAIMS = ("sub", "aud", "repository", "repository_owner_id", "workflow_ref", "run_id", "iat")


@dataclass(frozen=True, slots=True)
class Proven:
    proof: NamespaceProof
    evidence: JsonObject


def _failed(message: str, where: str = "") -> Refused:
    return Refused(error("proof-failed", message, where))


def _challenge(publisher: str, key: PublicKey) -> bytes:
    return f"cartex.namespace-proof/1\n{publisher}\n{key.keyid}".encode()


def _record_head(key: PublicKey) -> str:
    return f"v=cartex1; k=ed25519; p={base64.b64encode(key.raw).decode()}; s="


def txt_value(publisher: str, signer: Signer) -> str:
    """The key, and its signature over the name, so that nobody can claim another's key."""
    signature = signer.sign(_challenge(publisher, signer.public))
    return _record_head(signer.public) + base64.b64encode(signature).decode()


def prove_by_dns(publisher: str, key: PublicKey, nameserver: str | None, when: datetime) -> Proven:
    name, head = challenge_record(publisher), _record_head(key)
    records = _txt_records(name, nameserver)
    for record in records:
        match = re.fullmatch(re.escape(head) + "([A-Za-z0-9+/]{86}==)", record.strip())
        if match and ed25519_verify(
            key.raw, _challenge(publisher, key), base64.b64decode(match[1])
        ):
            proof = {"method": "dns-txt", "txtRecord": name, "verifiedAt": format_time(when)}
            evidence = {"record": record, "nameserver": nameserver or "the system's"}
            return Proven(NamespaceProof.read(proof), evidence)
    found = "No TXT record there holds this key, signed" if records else "There is no TXT record"
    raise _failed(f"{found}. The key's holder gets one from `cartex trust record`.", name)


def _txt_records(name: str, nameserver: str | None) -> list[str]:
    try:
        resolver = dns.resolver.Resolver(configure=nameserver is None)
        if nameserver:
            address = httpx.URL(f"dns://{nameserver}")
            resolver.port = 53 if address.port is None else address.port
            if not 0 < resolver.port < 1 << 16:
                raise ValueError
            resolver.nameservers = [address.host]
        answer = resolver.resolve(f"{name}.", "TXT", lifetime=_DNS_SECONDS)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
        return []
    except (ValueError, httpx.InvalidURL):
        raise UsageError("--nameserver takes an IP address, with an optional port.") from None
    except dns.exception.DNSException as problem:
        raise Unreachable(f"Can't look up {name}: {problem}") from None
    return [b"".join(record.strings).decode(errors="replace") for record in answer]


def prove_by_token(
    publisher: str, key: PublicKey, token: str | None, issuer_url: str, when: datetime
) -> Proven:
    """`issuer_url` is where the issuer's keys are read. The token must name GitHub in any case."""
    with http.new_client() as client:
        token = (token or _actions_token(client, key.keyid)).strip()
        settings = _get_json(client, f"{issuer_url.rstrip('/')}/.well-known/openid-configuration")
        keys = _get_json(client, str(dig(settings, "jwks_uri")))
    try:
        signer = jwt.PyJWKSet.from_dict(keys)[jwt.get_unverified_header(token)["kid"]]
        claims = jwt.decode(
            token,
            signer.key,
            algorithms=["RS256"],
            audience=key.keyid,
            issuer=GITHUB_ISSUER,
            leeway=60,
            options={"require": ["exp", "sub"], "strict_aud": True},
        )
    except jwt.InvalidAudienceError:
        raise _failed(f"The token's audience must be the keyid, {key.keyid}.") from None
    except (jwt.PyJWTError, KeyError, TypeError) as problem:
        raise _failed(f"The token doesn't verify: {quoted(problem)}.") from None
    fields = {"oidcIssuer": GITHUB_ISSUER, "oidcSubject": claims["sub"]}
    proof = NamespaceProof.read({"method": "github-oidc", "verifiedAt": format_time(when)} | fields)
    owner = github_owner(publisher)
    if str(claims.get("repository_owner")).lower() != owner or proof.flaw(publisher, when):
        raise _failed(f"The token is for {quoted(claims['sub'])}, not a repository of {owner}.")
    if str(claims.get("event_name")).startswith("pull_request"):
        raise _failed("The token comes from a pull request, which a stranger can open.")
    evidence = {name: claims[name] for name in _KEPT_CLAIMS if name in claims}
    return Proven(proof, evidence | {"keysFrom": issuer_url})


def _actions_token(client: httpx.Client, audience: str) -> str:
    url, secret = (os.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{end}") for end in ("URL", "TOKEN"))
    if not (url and secret):
        raise UsageError(
            "Run this in a GitHub Actions job that has `id-token: write`, "
            f"or pass --token with a token whose audience is {audience}."
        )
    address = str(httpx.URL(url).copy_set_param("audience", audience))
    return str(dig(_get_json(client, address, {"Authorization": f"Bearer {secret}"}), "value"))


def _get_json(client: httpx.Client, url: str, headers: dict[str, str] | None = None) -> Any:
    response = http.send(client, lambda: client.build_request("GET", url, headers=headers))
    try:
        data = http.body(response, _LARGEST_REPLY)
        if response.status_code == 200:
            return jsontext.parse_object(data)
    except (Refused, http.TooLarge):
        pass
    raise Unreachable(f"{response.url.host} answered {response.status_code}, with no JSON of use.")
