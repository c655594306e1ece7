"""A Click parameter type for an integer with a minimum and an optional maximum."""

from typing import Any

import click


class BoundedInt(click.types.IntParamType):
    """An integer within inclusive bounds, whose errors are plain sentences.

    `click.IntRange` does the same, but puts `1<=x<=36500` in the help and in its errors.
    """

    name = "n"

    def __init__(self, minimum: int, maximum: int | None = None) -> None:
        self._minimum, self._maximum = minimum, maximum

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        """Return `value` as an integer, or fail with a usage error if it is out of bounds."""
        number: int = super().convert(value, param, ctx)
        if number < self._minimum:
            self.fail(f"It must be at least {self._minimum:,}.", param, ctx)
        if self._maximum is not None and number > self._maximum:
            self.fail(f"It must be at most {self._maximum:,}.", param, ctx)
        return number
