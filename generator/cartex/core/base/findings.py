"""Findings, which are the errors, warnings and notes that Cartex reports, and its exceptions.

The three kinds of exception differ in what the caller should do next: change the request
(`UsageError`), try again (`Unreachable`), or accept that the answer is no (`Refused`).
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True, slots=True)
class Finding:
    """One error, warning or note about an input.

    `code` is for programs, and never changes between releases. `message` tells a person the cause
    and the fix. `where` is the place in the input, such as a path, a key or a line.
    """

    code: str
    severity: Severity
    message: str
    where: str = ""

    def within(self, place: str) -> "Finding":
        """Return a copy whose location starts with `place`, such as the file's path."""
        where = f"{place}: {self.where}" if self.where else place
        return replace(self, where=where)

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


def error(code: str, message: str, where: str = "") -> Finding:
    """Return a finding that makes the result not `ok`."""
    return Finding(code, "error", message, where)


def warning(code: str, message: str, where: str = "") -> Finding:
    """Return a finding that deserves attention, but leaves the result `ok`."""
    return Finding(code, "warning", message, where)


def info(code: str, message: str, where: str = "") -> Finding:
    """Return a finding that only informs."""
    return Finding(code, "info", message, where)


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings that are errors, without the warnings and notes."""
    return [finding for finding in findings if finding.severity == "error"]


def passes(findings: Iterable[Finding]) -> bool:
    """Return whether none of the findings is an error."""
    return not errors_in(findings)


class CartexError(Exception):
    """The base class of every error that Cartex raises on purpose."""


class UsageError(CartexError):
    """The request itself is wrong; the caller must change it."""


class Unreachable(CartexError):
    """A file or server can't be reached; trying again may help."""


class Refused(CartexError):
    """The input was read, and the answer is no. `findings` says why."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def within(self, place: str) -> "Refused":
        """Return an exception of the same type, with each finding located inside `place`."""
        return type(self)(*(finding.within(place) for finding in self.findings))

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def refuse_errors(findings: Iterable[Finding]) -> list[Finding]:
    """Raise `Refused` with all the findings if any is an error. Otherwise return them."""
    collected = list(findings)
    if not passes(collected):
        raise Refused(*collected)
    return collected
