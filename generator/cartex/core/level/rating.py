"""Compute a cartridge's rating from the tasks that it passed and failed, and the level it earns.

The rating is TrueSkill, as section 10.2 of the ACX specification asks. Each task counts as one game
against an opponent whose skill is the task's difficulty. This module only does arithmetic.
"""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

CareerTier = Literal[
    "intern", "junior", "mid", "senior", "staff", "principal", "distinguished", "legend"
]
TIERS: tuple[str, ...] = get_args(CareerTier)
"""The names for ranges of levels, lowest first."""

SIGMA_LIMIT = 1.5
"""A rating earns a level only if its sigma is below this."""
MIN_GAMES = 30
"""A rating earns a level only if it is based on at least this many tasks."""

_LEVELS_PER_TIER = 5
_INITIAL_MU = 25.0
_BETA = _INITIAL_MU / 6  # How much performance varies from one game to the next.
_TAU = _INITIAL_MU / 300  # How much the skill itself may change between games.
_TASK_SIGMA = 0.5  # How uncertain a task's difficulty is.


class Rating(NamedTuple):
    """An estimate of skill, as a normal distribution."""

    mu: float
    """The mean: the most likely skill."""
    sigma: float
    """The standard deviation: how uncertain `mu` is."""


def rate(games: Iterable[tuple[float, bool]]) -> Rating:
    """Return the rating after `games`, in order. Each is a difficulty and whether it was passed."""
    mu, variance = _INITIAL_MU, (_INITIAL_MU / 3) ** 2
    for difficulty, passed in games:
        variance += _TAU**2
        # TrueSkill's formulas call `spread` c, `margin` t, and `correction` v(t).
        spread = math.sqrt(2 * _BETA**2 + variance + _TASK_SIGMA**2)
        direction = 1 if passed else -1
        margin = direction * (mu - difficulty) / spread
        probability = math.erfc(-margin / math.sqrt(2)) / 2
        correction = math.exp(-(margin**2) / 2) / math.sqrt(math.tau) / probability
        mu += direction * correction * variance / spread
        variance *= 1 - correction * (correction + margin) * variance / spread**2
    return Rating(mu, math.sqrt(variance))


def level_for(conservative_rating: float) -> int:
    """Return the level for a value of mu - 3 * sigma: the nearest whole number, and at least 0.

    Halves round up.
    """
    return max(0, math.floor(conservative_rating + 0.5))


def tier_for(level: int) -> str:
    """Return the name of a level's tier. Each has five levels, except the last, which has no end."""
    return TIERS[min(level // _LEVELS_PER_TIER, len(TIERS) - 1)]


def confidence_faults(sigma: float, games: float) -> list[str]:
    """Return a message for each reason why a rating is too uncertain to earn a level."""
    faults = []
    if not 0 < sigma < SIGMA_LIMIT:
        faults.append(
            f"The rating's uncertainty (sigma) is {sigma:g}. It must be above 0 and below {SIGMA_LIMIT}."
        )
    if games < MIN_GAMES:
        faults.append(f"The rating is based on {games:g} tasks, and a level needs {MIN_GAMES}.")
    return faults
