"""TrueSkill against tasks of known difficulty, and the level that a rating earns (ACX 10.2)."""

import math
from collections.abc import Iterable
from typing import Literal, get_args

CareerTier = Literal[
    "intern", "junior", "mid", "senior", "staff", "principal", "distinguished", "legend"
]
TIERS: tuple[str, ...] = get_args(CareerTier)
SIGMA_BELOW, FEWEST_GAMES = 1.5, 30
_MU = 25.0
_BETA, _TAU, _TASK_SIGMA = _MU / 6, _MU / 300, 0.5


def rate(games: Iterable[tuple[float, bool]]) -> tuple[float, float]:
    """(mu, sigma) after these (difficulty, passed), in order."""
    mu, variance = _MU, (_MU / 3) ** 2
    for difficulty, passed in games:
        variance += _TAU**2
        spread = math.sqrt(2 * _BETA**2 + variance + _TASK_SIGMA**2)
        direction = 1 if passed else -1
        lead = direction * (mu - difficulty) / spread
        chance = math.erfc(-lead / math.sqrt(2)) / 2
        surprise = math.exp(-(lead**2) / 2) / math.sqrt(math.tau) / chance
        mu += direction * surprise * variance / spread
        variance *= 1 - surprise * (surprise + lead) * variance / spread**2
    return mu, math.sqrt(variance)


def level_for(conservative: float) -> int:
    """From mu - 3 sigma. Halves round up."""
    return max(0, math.floor(conservative + 0.5))


def tier_for(level: int) -> str:
    return TIERS[min(level // 5, len(TIERS) - 1)]


def gate_faults(sigma: float, games: float) -> list[str]:
    faults = []
    if not 0 < sigma < SIGMA_BELOW:
        faults.append(f"Its sigma is {sigma:g}, and must be below {SIGMA_BELOW}.")
    if games < FEWEST_GAMES:
        faults.append(f"It rests on {games:g} tasks, and needs {FEWEST_GAMES}.")
    return faults
