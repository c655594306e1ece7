"""Verdicts on the properties of a plan or a workflow."""

from dataclasses import dataclass, field
from enum import StrEnum


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIPPED = "skipped"
    """It does not apply."""
    UNKNOWN = "unknown"
    """The search budget ran out. This is never a success."""


@dataclass(frozen=True, slots=True)
class Event:
    """One thing that happens in a run.

    In a plan: begin, acquire, complete or fail. In a workflow: fire. A trace may end with `stuck`
    entries, which name the steps that can never move again.
    """

    step: str
    event: str
    lock: str | None = None
    note: str | None = None

    def __str__(self) -> str:
        verb = {"stuck": "is stuck", "acquire": f"takes {self.lock}"}.get(
            self.event, f"{self.event}s"
        )
        return f"{self.step} {verb}" + (f" ({self.note})" if self.note else "")


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: Verdict
    trace: list[Event] = field(default_factory=list)
    """A counterexample, or for a formula that holds, a witness if one run can show it."""
    message: str = ""
    mend: str = ""
    steps: list[str] = field(default_factory=list)
    """Those at fault."""
    loop_from: int | None = None
    """The events from this index on repeat for ever."""
    states: int | None = None
    """How many were explored, where states had to be."""

    @property
    def ok(self) -> bool:
        return self.verdict in (Verdict.PASS, Verdict.SKIPPED)


def passed() -> Outcome:
    return Outcome(Verdict.PASS)


def failed(
    trace: list[Event], message: str, mend: str, *steps: str, loop_from: int | None = None
) -> Outcome:
    return Outcome(Verdict.FAIL, trace, message, mend, list(steps), loop_from)
