"""The types that hold the result of checking a plan or a workflow.

A property is a rule that it is checked against, such as that it can't deadlock. Each property gets
an `Outcome`. The checks themselves are in the packages `plan` and `workflow`.
"""

from dataclasses import dataclass, field
from enum import StrEnum


class Verdict(StrEnum):
    """Whether a property holds."""

    PASS = "pass"
    FAIL = "fail"
    SKIPPED = "skipped"
    """The property does not apply."""
    UNKNOWN = "unknown"
    """The search budget ran out. This is never a success."""


@dataclass(frozen=True, slots=True)
class Event:
    """One thing that happens to a step in a run.

    In a plan, `event` is begin, acquire, complete or fail. In a workflow it is fire. A trace may
    end with `stuck` events, which name the steps that can never move again.
    """

    step: str
    event: str
    lock: str | None = None
    note: str | None = None

    def __str__(self) -> str:
        special_verbs = {"stuck": "is stuck", "acquire": f"takes {self.lock}"}
        verb = special_verbs.get(self.event, f"{self.event}s")
        return f"{self.step} {verb}" + (f" ({self.note})" if self.note else "")


@dataclass(frozen=True, slots=True)
class Outcome:
    """The verdict on one property, with the evidence for it."""

    verdict: Verdict
    trace: list[Event] = field(default_factory=list)
    """A run that breaks the property. For a formula that holds, a run that shows it, if one can."""
    message: str = ""
    mend: str = ""
    """Advice on how to fix the failure."""
    steps: list[str] = field(default_factory=list)
    """The steps that cause the failure."""
    loop_from: int | None = None
    """The events from this index on repeat for ever."""
    states: int | None = None
    """How many states were explored, if the check had to explore any."""
    vacuous: bool = False
    """True if the property passed only because nothing could break it. `message` says why."""

    @property
    def ok(self) -> bool:
        """Return whether the property holds or doesn't apply."""
        return self.verdict in (Verdict.PASS, Verdict.SKIPPED)


def passed() -> Outcome:
    """Return the outcome of a property that holds."""
    return Outcome(Verdict.PASS)


def passed_vacuously(reason: str) -> Outcome:
    """Return the outcome of a property that holds only because it has nothing to apply to."""
    return Outcome(Verdict.PASS, message=reason, vacuous=True)


def failed(
    trace: list[Event], message: str, fix: str, *steps: str, loop_from: int | None = None
) -> Outcome:
    """Return the outcome of a property that the run in `trace` breaks, because of `steps`."""
    return Outcome(Verdict.FAIL, trace, message, fix, list(steps), loop_from)
