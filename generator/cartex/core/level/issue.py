"""Turn a verifier's own recorded outcomes into a credential. Nothing is run or simulated here."""

from typing import Annotated, Literal

from pydantic import Field

from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.level import rating
from cartex.core.level.check import is_own
from cartex.core.level.proof import CONTEXT, secured
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, Digest, Id, Text, repeated
from cartex.core.reports import Report
from cartex.core.signing import dsse
from cartex.core.signing.keys import Signer

_CONTEXTS = [
    CONTEXT,
    "https://purl.imsglobal.org/spec/ob/v3p0/context-3.0.3.json",
    "https://acx.dev/ns/level/v1",
]
_RESULTS = {"career-tier": "RubricCriterionLevel", "rating": "ScaledScore", "passrate": "Percent"}


class Benchmark(CamelModel):
    id: Id
    version: Annotated[str, Field(pattern=r"^[\w.+-]+$")]
    digest: Digest
    held_out_slice_digest: Digest


class TaskOutcome(CamelModel):
    task: Text
    difficulty: Annotated[float, Field(ge=0, le=50)]
    passed: bool
    trajectory: Digest | None = None
    """Of the verifier's full record of the run."""


class Outcomes(CamelModel):
    """What happened when a verifier ran a cartridge on a benchmark's held-out tasks."""

    schema_version: Literal["cartex.outcomes/1"] = "cartex.outcomes/1"
    rom_digest: Digest
    benchmark: Benchmark
    tasks: list[TaskOutcome]


def issue(
    outcomes: Outcomes,
    subject: Report,
    issuer: str,
    place: tuple[str, int],
    signer: Signer,
    when: str,
) -> JsonObject:
    """`place` is the credential's in the issuer's status list."""
    tasks, benchmark = outcomes.tasks, outcomes.benchmark
    refuse_errors(repeated("tasks", (task.task for task in tasks)))
    mu, sigma = (round(x, 3) for x in rating.rate((t.difficulty, t.passed) for t in tasks))
    faults = rating.gate_faults(sigma, len(tasks))
    if outcomes.rom_digest != subject.digest:
        faults.append(f"The outcomes are for another ROM than {subject.digest}.")
    if is_own(issuer, signer.public, subject):
        faults.append("A level needs an issuer with a domain and a key other than the publisher's.")
    if faults:
        raise Refused(*(error("level-invalid", why) for why in faults))
    level = rating.level_for(mu - 3 * sigma)
    result = {
        "ratingMu": mu,
        "ratingSigma": sigma,
        "gamesPlayed": len(tasks),
        "acxLevel": level,
        "careerTier": rating.tier_for(level),
        "passRate": round(sum(task.passed for task in tasks) / len(tasks), 3),
        "cartridgeRomDigest": subject.digest,
        "benchmarkId": benchmark.id,
        "benchmarkVersion": benchmark.version,
        "benchmarkDigest": benchmark.digest,
        "heldOutSliceDigest": benchmark.held_out_slice_digest,
    }
    achievement = {
        "id": f"urn:acx:achievement:{benchmark.id}:{benchmark.version}",
        "type": ["Achievement"],
        "name": f"ACX level on {benchmark.id}",
        "criteria": {
            "narrative": "The issuer ran this ROM on held-out tasks, and rated it by TrueSkill."
        },
        "resultDescription": [
            {"id": name, "type": ["ResultDescription"], "name": name, "resultType": kind}
            for name, kind in _RESULTS.items()
        ],
    }
    url, index = place
    credential = {
        "@context": _CONTEXTS,
        "type": ["VerifiableCredential", "OpenBadgeCredential"],
        "issuer": {"id": issuer, "type": ["Profile"]},
        "validFrom": when,
        "credentialSubject": {
            "type": ["AchievementSubject"],
            "id": f"urn:acx:cartridge:{subject.publisher}/{subject.id}@{subject.version}",
            "achievement": achievement,
            "result": [
                {"type": ["Result"], "achievedLevel": result["careerTier"]}
                | {f"acx:{key}": value for key, value in result.items()}
            ],
        },
        "evidence": [_evidence(task, outcomes, signer) for task in tasks],
        "credentialStatus": {
            "id": f"{url}#{index}",
            "type": "BitstringStatusListEntry",
            "statusPurpose": "revocation",
            "statusListIndex": str(index),
            "statusListCredential": url,
        },
    }
    return secured(credential, signer, when)


def _evidence(task: TaskOutcome, outcomes: Outcomes, signer: Signer) -> JsonObject:
    benchmark = outcomes.benchmark
    about = {
        "benchmark": benchmark.id,
        "version": benchmark.version,
        "romDigest": outcomes.rom_digest,
    }
    record = task.to_json() | about
    digest = digest_of(jsontext.canonical(record))
    return {
        "id": f"urn:{digest}",
        "type": ["Evidence"],
        "acx:digestMultibase": digest,
        "acx:dsseEnvelope": dsse.seal(record, signer),
    }
