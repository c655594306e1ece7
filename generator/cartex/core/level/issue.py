"""Make a signed level credential from a verifier's record of the tasks that a cartridge passed.

A level is an independent verifier's rating of a cartridge's ROM, which is its signed part. The
credential is an Open Badge, a kind of W3C Verifiable Credential, and is returned as JSON. Nothing
here runs or simulates a task, or touches a file or the network. The URLs below are only names.
"""

from typing import Annotated, Literal

from pydantic import Field

from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.level import rating
from cartex.core.level.check import is_self_issued
from cartex.core.level.proof import CREDENTIAL_CONTEXT, with_proof
from cartex.core.level.status import RevocationBit
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, Digest, Id, Positive, Text, repeated
from cartex.core.reports import Report
from cartex.core.signing import dsse
from cartex.core.signing.keys import Signer

_CONTEXTS = [
    CREDENTIAL_CONTEXT,
    "https://purl.imsglobal.org/spec/ob/v3p0/context-3.0.3.json",
    "https://acx.dev/ns/level/v1",
]
_RESULT_TYPES = {
    "career-tier": "RubricCriterionLevel",
    "rating": "ScaledScore",
    "passrate": "Percent",
}


class Benchmark(CamelModel):
    """The set of tasks on which a cartridge was rated."""

    id: Id
    version: Annotated[str, Field(pattern=r"^[\w.+-]+$")]
    digest: Digest
    held_out_slice_digest: Digest
    """The digest of the held-out tasks: those that are kept secret from publishers."""


class TaskOutcome(CamelModel):
    """One task, its difficulty, and whether the cartridge passed it."""

    task: Text
    difficulty: Annotated[float, Field(ge=0, le=50)]
    passed: bool
    trajectory: Digest | None = None
    """The digest of the verifier's full record of the run."""


class RunConditions(CamelModel):
    """How `cartex level run` ran the tasks. Each piece of a credential's evidence repeats this."""

    sandbox: Literal["bubblewrap", "none"]
    network: bool
    sealed: bool
    """Whether the benchmark's file was encrypted."""
    timeout_seconds: Positive
    agent: Digest
    """The digest of the agent's command."""
    attempt: Positive
    """Which attempt of this ROM at this benchmark it was, on the verifier's device."""


class Outcomes(CamelModel):
    """What happened when a verifier ran a cartridge on a benchmark's held-out tasks."""

    schema_version: Literal["cartex.outcomes/1"] = "cartex.outcomes/1"
    rom_digest: Digest
    benchmark: Benchmark
    tasks: list[TaskOutcome]
    conditions: RunConditions | None = None


def issue(
    outcomes: Outcomes,
    subject: Report,
    issuer: str,
    revocation_bit: RevocationBit,
    signer: Signer,
    when: str,
) -> JsonObject:
    """Return a signed credential for the level that `outcomes` earn, valid from `when`.

    `subject` is the report on the rated cartridge. `revocation_bit` is the bit by which the issuer can
    later revoke the credential. Raise `Refused` if a task is listed twice, the rating is too
    uncertain, the outcomes are for another cartridge, or the issuer is not independent.
    """
    tasks, benchmark = outcomes.tasks, outcomes.benchmark
    refuse_errors(repeated("tasks", (task.task for task in tasks)))
    exact = rating.rate((task.difficulty, task.passed) for task in tasks)
    mu, sigma = round(exact.mu, 3), round(exact.sigma, 3)
    faults = rating.confidence_faults(sigma, len(tasks))
    if outcomes.rom_digest != subject.digest:
        faults.append(f"The outcomes are for another ROM. This cartridge's is {subject.digest}.")
    if is_self_issued(issuer, signer.public, subject):
        faults.append("A level needs an issuer with a domain and a key other than the publisher's.")
    if faults:
        raise Refused(*(error("level-invalid", message) for message in faults))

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
            for name, kind in _RESULT_TYPES.items()
        ],
    }
    url, index = revocation_bit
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
        "evidence": [_evidence_item(task, outcomes, signer) for task in tasks],
        "credentialStatus": {
            "id": f"{url}#{index}",
            "type": "BitstringStatusListEntry",
            "statusPurpose": "revocation",
            "statusListIndex": str(index),
            "statusListCredential": url,
        },
    }
    return with_proof(credential, signer, when)


def _evidence_item(task: TaskOutcome, outcomes: Outcomes, signer: Signer) -> JsonObject:
    """Return one task's outcome, signed on its own, as an entry of the credential's evidence."""
    benchmark = outcomes.benchmark
    run_details = {
        "benchmark": benchmark.id,
        "version": benchmark.version,
        "romDigest": outcomes.rom_digest,
    }
    record = task.to_json() | run_details
    if outcomes.conditions:
        record["conditions"] = outcomes.conditions.to_json()
    digest = digest_of(jsontext.canonical(record))
    return {
        "id": f"urn:{digest}",
        "type": ["Evidence"],
        "acx:digestMultibase": digest,
        "acx:dsseEnvelope": dsse.seal(record, signer),
    }
