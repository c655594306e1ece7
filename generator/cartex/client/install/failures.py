"""Collect the failures of single entries, so that one bad entry doesn't stop a command.

An entry is one thing that a command works on, such as a cartridge or a skills folder.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from cartex.core.base.findings import CartexError, Finding, Refused, Unreachable, UsageError, error


class Failure(NamedTuple):
    """An entry that a command could not handle, and the reason."""

    name: str
    problem: CartexError

    @property
    def findings(self) -> list[Finding]:
        """The reason as findings, whatever kind of exception it was."""
        if isinstance(self.problem, Refused):
            return list(self.problem.findings)
        if isinstance(self.problem, UsageError):
            return [error("request-invalid", str(self.problem))]
        return [error("unreachable", str(self.problem))]


@contextmanager
def recording_failure(name: object, failures: list[Failure]) -> Iterator[None]:
    """If the block fails, add that to `failures` under `name`, and go on after the block."""
    try:
        yield
    except CartexError as problem:
        failures.append(Failure(str(name), problem))
    except OSError as problem:
        failures.append(Failure(str(name), Unreachable(describe_os_error(problem))))


def as_warnings(failures: list[Failure]) -> list[Finding]:
    """Return the findings of failures that don't stop what the user asked for, as warnings."""
    return [replace(item, severity="warning") for failure in failures for item in failure.findings]


def describe_os_error(problem: OSError) -> str:
    """Return a sentence that names the file, if it is known, and the cause."""
    return f"{problem.filename}: {problem.strerror}." if problem.filename else f"{problem}."
