"""Make a small benchmark about parcel prices, with a skill and a scripted agent for it.

A benchmark that is published is not held out, so the tasks are drawn afresh for each copy. Their
difficulties are set by judgement, and are not calibrated on real agents.
"""

import random
from collections.abc import Callable
from importlib.resources import files

from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject

__all__ = ["example_files"]

_CENTS_PER_KG = {"north": 137, "south": 211, "islands": 389}
_HANDLING_CENTS = 250
_HELD_OUT_OF_EACH_KIND = 20
_SKILL = f"""---
name: parcels
description: Prices parcels by the shop's own tariff. Use it when asked what shipping costs.
---
A parcel costs {_HANDLING_CENTS} cents for handling, plus a price for each kilogram.
`tariff.txt` lists the handling fee and each zone's price for a kilogram, in cents.
"""


def _weight(number: int, zone: str) -> tuple[str, int]:
    return f"Weight in grams of {number} items of 340 g?", number * 340


def _price(number: int, zone: str) -> tuple[str, int]:
    cents = _HANDLING_CENTS + number * _CENTS_PER_KG[zone]
    return f"Price in cents of {number} kg to {zone}?", cents


def _budget(number: int, zone: str) -> tuple[str, int]:
    cents = _price(number, zone)[1] + 99
    return f"Most whole kg that {cents} cents will ship to {zone}?", number


_DIFFICULTIES: dict[Callable[[int, str], tuple[str, int]], int] = {
    _weight: 6,
    _price: 11,
    _budget: 14,
}


def example_files(generator: random.Random) -> dict[str, bytes]:
    """Return the example's files by path, with tasks that `generator` draws."""
    public: list[JsonObject] = []
    held_out: list[JsonObject] = []
    for make_task, difficulty in _DIFFICULTIES.items():
        for index, number in enumerate(generator.sample(range(2, 900), _HELD_OUT_OF_EACH_KIND + 1)):
            question, answer = make_task(number, generator.choice(list(_CENTS_PER_KG)))
            task = {
                "id": f"{make_task.__name__.lstrip('_')}-{index}",
                "difficulty": difficulty,
                "prompt": f"{question}\nAnswer with the number alone.\n",
                "checks": [{"type": "equals", "value": str(answer)}],
            }
            (held_out if index else public).append(task)
    benchmark = {
        "schemaVersion": "cartex.benchmark/1",
        "id": "example-parcels",
        "version": "1",
        "description": "A toy that shows the procedure. Its difficulties are not calibrated.",
        "public": public,
        "heldOut": held_out,
    }
    tariff = {"handling": _HANDLING_CENTS, **_CENTS_PER_KG}
    return {
        "benchmark.json": jsontext.pretty(benchmark),
        "agent.sh": (files(__name__) / "agent.sh").read_bytes(),
        "parcels/SKILL.md": _SKILL.encode(),
        "parcels/tariff.txt": "".join(f"{name} {n}\n" for name, n in tariff.items()).encode(),
    }
