"""Turn the tries of a run into a comparison, a rating, and the evidence for a credential.

Only `write_evidence` touches a file.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

from cartex.agent.level_run.attempts import INTERRUPTED
from cartex.agent.level_run.runner import PairedTries
from cartex.core.base.digests import digest_of
from cartex.core.level import rating
from cartex.core.level.issue import Outcomes
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Reportable
from cartex.system.files import write_once

_Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class PassRateDifference(Reportable):
    """How much more often the agent passed with the cartridge, from -1 to 1."""

    pairs: int
    """The number of tasks that were compared."""
    estimate: float
    low: float
    high: float
    """`low` and `high` bound the 95% confidence interval."""


def paired_difference(helped: int, harmed: int, pairs: int) -> PassRateDifference:
    """Compare the pass rates, given how many tasks passed only with and only without the cartridge.

    The interval is Bonett and Price's adjusted Wald interval for paired proportions.
    """
    gain, loss = (helped + 1) / (pairs + 2), (harmed + 1) / (pairs + 2)
    centre = gain - loss
    margin = _Z_95 * math.sqrt((gain + loss - centre**2) / (pairs + 2))
    values = (helped - harmed) / (pairs or 1), max(-1, centre - margin), min(1, centre + margin)
    return PassRateDifference(pairs, *(round(value, 3) for value in values))


@dataclass(frozen=True)
class TriesSummary(Reportable):
    """How the agent did with the cartridge and without it."""

    tasks: int
    passed: int
    passed_without: int
    failures: dict[str, int]
    """How many tries with the cartridge failed for each reason."""
    difference: PassRateDifference


def summarise(tries: Sequence[PairedTries]) -> TriesSummary:
    """Count the passes. A task with an interrupted try is left out of the difference only."""
    compared = Counter(
        (not with_cartridge.failure, not without.failure)
        for with_cartridge, without in tries
        if INTERRUPTED not in (with_cartridge.failure, without.failure)
    )
    failures = Counter(first.failure for first, _ in tries if first.failure)
    return TriesSummary(
        tasks=len(tries),
        passed=len(tries) - failures.total(),
        passed_without=sum(not pair.without.failure for pair in tries),
        failures=dict(failures),
        difference=paired_difference(
            compared[True, False], compared[False, True], compared.total()
        ),
    )


@dataclass(frozen=True)
class EarnedLevel(Reportable):
    """A run's rating, and its level if it earns one."""

    mu: float
    """The TrueSkill estimate of the agent's skill."""
    sigma: float
    """The estimate's standard deviation. The level comes from `mu` less three times this."""
    level: int | None
    tier: str | None
    reasons: list[str]
    """Why no level is earned."""


def earned_level(outcomes: Outcomes) -> EarnedLevel:
    """Rate the outcomes as `cartex level issue` will."""
    tasks = outcomes.tasks
    exact = rating.rate((task.difficulty, task.passed) for task in tasks)
    mu, sigma = round(exact.mu, 3), round(exact.sigma, 3)
    level = rating.level_for(mu - 3 * sigma)
    reasons = rating.confidence_faults(sigma, len(tasks))
    if reasons and all(task.passed for task in tasks):
        reasons.append("Every task passed, so nothing bounds the rating. Add harder tasks.")
    # Failing many tasks makes sigma small too, so a small sigma alone must not earn a level.
    if not any(task.passed for task in tasks):
        reasons.append("No task passed.")
    elif level == 0:
        reasons.append("The rating is too low for level 1.")
    if reasons:
        return EarnedLevel(mu, sigma, None, None, reasons)
    return EarnedLevel(mu, sigma, level, rating.tier_for(level), [])


def trajectory_digest(pair: PairedTries) -> str:
    """Return the digest of the line that `write_evidence` writes for the try with the cartridge."""
    return digest_of(jsontext.canonical(pair.with_cartridge.to_json()))


def write_evidence(
    folder: Path, report: JsonObject, tries: Sequence[PairedTries], outcomes: Outcomes | None
) -> None:
    """Write the report, the tries and any outcomes. Raise `Refused` rather than replace a file."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # The tries hold correct answers.
    lines = (jsontext.canonical(one.to_json()) + b"\n" for pair in tries for one in pair)
    write_once(folder / "trajectories.jsonl", b"".join(lines))
    write_once(folder / "report.json", jsontext.pretty(report))
    if outcomes:
        write_once(folder / "outcomes.json", jsontext.pretty(outcomes.to_json()))
