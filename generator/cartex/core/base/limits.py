"""Every size and count limit, in one place."""

from dataclasses import dataclass

from cartex.core.base.findings import Refused, error

MIB = 1 << 20


class LimitExceeded(Refused):
    """The input is larger than one of the `Limits` allows."""


@dataclass(frozen=True, slots=True)
class Limits:
    """Past any of these, input is refused at once, with the limit's name."""

    cartridge_bytes: int = 512 * MIB
    """A cartridge file, and separately the sum of its files once inflated."""
    cartridge_objects: int = 100_000
    """Rows in any one table of a cartridge."""
    document_bytes: int = 32 * MIB
    """A JSON, YAML or TOML file. A YAML alias counts as the text that it stands for."""
    document_depth: int = 100
    """Nesting of lists and objects in such a file."""
    exchange_bytes: int = 64 << 30
    """An Exchange that is pulled or mirrored, with 4 KiB added for each file."""
    plan_steps: int = 100_000
    search_budget: int = 200_000
    """States or candidates tried for one property. Past it, the verdict is `unknown`."""

    def enforce(self, name: str, amount: int, what: str, where: str = "") -> None:
        """Refuse if `amount`, which measures `what`, is past the limit called `name`."""
        limit: int = getattr(self, name)
        if amount > limit:
            message = f"{what} is past the limit {name} = {limit:,}. Make it smaller or split it."
            raise LimitExceeded(error("limit-exceeded", message, where))


LIMITS = Limits()
