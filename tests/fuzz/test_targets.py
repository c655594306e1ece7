import random

import pytest

from fuzz.run import NAMES
from fuzz.targets import TARGETS


def test_the_runner_offers_every_target():
    assert set(NAMES) == set(TARGETS)


@pytest.mark.parametrize("name", NAMES)
def test_seeds_are_accepted_and_a_few_changes_are_survived(name):
    target, chance = TARGETS[name], random.Random(0)
    for seed in target.seeds():
        target.check(seed)
        for _ in range(5):
            target.read(target.mutate(seed, chance, lambda part: part[::-1]) or seed[:-1])
