"""Whole numbers on the command line."""

from typing import Any

import click


class BoundedInt(click.types.IntParamType):
    """Like `click.IntRange`, which would put `1<=x<=36500` in the help and in its errors."""

    name = "n"

    def __init__(self, least: int, most: int | None = None) -> None:
        self._least, self._most = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number: int = super().convert(value, param, ctx)
        if number < self._least:
            self.fail(f"It must be at least {self._least:,}.", param, ctx)
        if self._most is not None and number > self._most:
            self.fail(f"It must be at most {self._most:,}.", param, ctx)
        return number
