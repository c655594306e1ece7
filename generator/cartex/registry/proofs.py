"""Check that a key's holder controls a publisher's name, for `cartex trust prove`.

The ACX specification (4.3) calls this a namespace proof, and has two methods. A reversed domain,
such as `org.example`, is proven by a DNS TXT record. A name such as `io.github.example` is proven
by an OpenID Connect token that GitHub Actions issued to one of that owner's repositories.

This module queries DNS, and makes HTTP requests for the issuer's keys. In GitHub Actions it also
requests the token, with credentials from the environment. It writes no file.
"""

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

_DNS_TIMEOUT_SECONDS, _MAX_REPLY_BYTES = 8, 1 << 20
_EVIDENCE_CLAIMS = (
    "sub",
    "aud",
    "repository",
    "repository_owner_id",
    "workflow_ref",
    "run_id",
    "iat",
)


@dataclass(frozen=True, slots=True)
class ProofResult:
    """A proof for the trust registry, and the DNS record or token claims that established it."""

    proof: NamespaceProof
    evidence: JsonObject


def _proof_failed(message: str, where: str = "") -> Refused:
    return Refused(error("proof-failed", message, where))


def _challenge(publisher: str, key: PublicKey) -> bytes:
    """Return the bytes that a key signs to claim a publisher's name."""
    return f"cartex.namespace-proof/1\n{publisher}\n{key.keyid}".encode()


def _record_prefix(key: PublicKey) -> str:
    return f"v=cartex1; k=ed25519; p={base64.b64encode(key.raw).decode()}; s="


def txt_value(publisher: str, signer: Signer) -> str:
    """Return the text of the DNS record that proves the signer's key to be the publisher's.

    It holds the key and its signature over the name, so that nobody can claim another's key.
    """
    signature = signer.sign(_challenge(publisher, signer.public))
    return _record_prefix(signer.public) + base64.b64encode(signature).decode()


def prove_by_dns(
    publisher: str, key: PublicKey, nameserver: str | None, when: datetime
) -> ProofResult:
    """Look up the publisher's TXT records, and raise `Refused` unless one proves the key.

    `nameserver` is an IP address with an optional port. Without it, the system's resolver is used.
    """
    name, prefix = challenge_record(publisher), _record_prefix(key)
    records = _txt_records(name, nameserver)
    for record in records:
        match = re.fullmatch(re.escape(prefix) + "([A-Za-z0-9+/]{86}==)", record.strip())
        if match and ed25519_verify(
            key.raw, _challenge(publisher, key), base64.b64decode(match[1])
        ):
            proof = {"method": "dns-txt", "txtRecord": name, "verifiedAt": format_time(when)}
            evidence = {"record": record, "nameserver": nameserver or "the system's"}
            return ProofResult(NamespaceProof.read(proof), evidence)
    cause = (
        "No TXT record there has this key and its signature"
        if records
        else "There is no TXT record"
    )
    raise _proof_failed(f"{cause}. The key's holder gets one from `cartex trust record`.", name)


def _txt_records(name: str, nameserver: str | None) -> list[str]:
    """Return the text of each TXT record at `name`. Raise `Unreachable` if the lookup fails."""
    try:
        resolver = dns.resolver.Resolver(configure=nameserver is None)
        if nameserver:
            address = httpx.URL(f"dns://{nameserver}")
            resolver.port = 53 if address.port is None else address.port
            if not 0 < resolver.port < 1 << 16:
                raise ValueError
            resolver.nameservers = [address.host]
        answer = resolver.resolve(f"{name}.", "TXT", lifetime=_DNS_TIMEOUT_SECONDS)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
        return []
    except (ValueError, httpx.InvalidURL):
        raise UsageError("--nameserver takes an IP address, with an optional port.") from None
    except dns.exception.DNSException as problem:
        raise Unreachable(f"Can't look up {name}: {problem}") from None
    return [b"".join(record.strings).decode(errors="replace") for record in answer]


def prove_by_token(
    publisher: str, key: PublicKey, token: str | None, issuer_url: str, when: datetime
) -> ProofResult:
    """Verify a GitHub Actions token, and raise `Refused` unless it proves the key.

    The token's audience must be the keyid, and it must not come from a pull request. If `token` is
    None, one is requested for the running job. `issuer_url` only says where the issuer's keys are
    read: the token must name GitHub as its issuer in any case.
    """
    with http.new_client() as client:
        token = (token or _request_actions_token(client, key.keyid)).strip()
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
        raise _proof_failed(f"The token's audience must be the keyid, {key.keyid}.") from None
    except (jwt.PyJWTError, KeyError, TypeError) as problem:
        raise _proof_failed(f"The token doesn't verify: {quoted(problem)}.") from None
    fields = {"oidcIssuer": GITHUB_ISSUER, "oidcSubject": _standard_subject(claims)}
    proof = NamespaceProof.read({"method": "github-oidc", "verifiedAt": format_time(when)} | fields)
    owner = github_owner(publisher)
    if str(claims.get("repository_owner")).lower() != owner or proof.flaw(publisher, when):
        issued_to = quoted(claims.get("repository", claims["sub"]))
        raise _proof_failed(f"The token is for {issued_to}, not a repository of {owner}.")
    if str(claims.get("event_name")).startswith("pull_request"):
        raise _proof_failed("The token comes from a pull request, which a stranger can open.")
    evidence = {name: claims[name] for name in _EVIDENCE_CLAIMS if name in claims}
    return ProofResult(proof, evidence | {"keysFrom": issuer_url})


def _standard_subject(claims: JsonObject) -> str:
    """Return the token's subject in the form that ACX requires, which starts `repo:OWNER/NAME`.

    An organisation can give `sub` any other form. It can't change the `repository` claim, so the
    subject is then made from that. The proof's evidence keeps `sub` as it was issued.
    """
    subject, repository = str(claims["sub"]), claims.get("repository")
    if repository is None or f"{subject}:".startswith(f"repo:{repository}:"):
        return subject
    return f"repo:{repository}"


def _request_actions_token(client: httpx.Client, audience: str) -> str:
    """Ask GitHub Actions for a token for the running job, with this audience."""
    url, secret = (os.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{end}") for end in ("URL", "TOKEN"))
    if not (url and secret):
        raise UsageError(
            "Run this in a GitHub Actions job that has `id-token: write`, "
            f"or pass --token with a token whose audience is {audience}."
        )
    address = str(httpx.URL(url).copy_set_param("audience", audience))
    return str(dig(_get_json(client, address, {"Authorization": f"Bearer {secret}"}), "value"))


def _get_json(client: httpx.Client, url: str, headers: dict[str, str] | None = None) -> Any:
    """Download a JSON object. Raise `Unreachable` if the server answers with anything else."""
    response = http.send(client, lambda: client.build_request("GET", url, headers=headers))
    try:
        data = http.body(response, _MAX_REPLY_BYTES)
        if response.status_code == 200:
            return jsontext.parse_object(data)
    except (Refused, http.TooLarge):
        pass
    raise Unreachable(
        f"{response.url.host} answered {response.status_code}, without the expected JSON object."
    )
