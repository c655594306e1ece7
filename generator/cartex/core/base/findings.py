"""Findings, and the three errors that end a job early."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing worth telling the user. `code` is stable; `message` names the cause and mend."""

    code: str
    severity: Severity
    message: str
    where: str = ""

    def within(self, place: str) -> "Finding":
        """The same finding, located inside `place`, such as a file's path."""
        where = f"{place}: {self.where}" if self.where else place
        return replace(self, where=where)

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


def error(code: str, message: str, where: str = "") -> Finding:
    return Finding(code, "error", message, where)


def warning(code: str, message: str, where: str = "") -> Finding:
    return Finding(code, "warning", message, where)


def info(code: str, message: str, where: str = "") -> Finding:
    return Finding(code, "info", message, where)


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def passes(findings: Iterable[Finding]) -> bool:
    return not errors_in(findings)


class CartexError(Exception):
    """Base of every error that Cartex raises on purpose."""


class UsageError(CartexError):
    """The request itself is wrong; the caller must change it."""


class Unreachable(CartexError):
    """A file or server can't be reached; trying again may help."""


class Refused(CartexError):
    """The input was read, and the answer is no."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def within(self, place: str) -> "Refused":
        return type(self)(*(finding.within(place) for finding in self.findings))

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def refuse_errors(findings: Iterable[Finding]) -> list[Finding]:
    """Raise `Refused` if any finding is an error; otherwise give the findings back."""
    found = list(findings)
    if not passes(found):
        raise Refused(*found)
    return found
