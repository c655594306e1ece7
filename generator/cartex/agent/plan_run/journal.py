"""Record each call of a run before it is made and after it ends, and say where each step stands.

A step whose last record is its intent may or may not have had its effect, so it is unknown. The
records are kept by a `JournalFile`. Results that it can't hold go to the run's own state folder.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cartex.agent.plan_run.journal_file import JournalFile, write_durably
from cartex.agent.plan_run.redaction import Redactor
from cartex.core.artifacts.plan.monitor import Status
from cartex.core.artifacts.plan.plan import Plan, Step
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import listing, quoted
from cartex.core.base.timestamps import format_time
from cartex.core.parsing.jsontext import JsonObject
from cartex.system import clock

NO_RESULT: Any = object()
"""Stands for a result that is not known. None can't, because a tool may return null."""

_MOST_CHARACTERS = 2000  # Longer arguments, results and messages are shortened in the journal.


@dataclass(frozen=True, slots=True)
class StepHistory:
    """What the journal says about one step."""

    status: Status = Status.PENDING
    reason: str = ""
    is_reconciled: bool = False


def run_header(plan: Plan, inputs: Mapping[str, Any]) -> JsonObject:
    """Return what ties a journal to one plan with its inputs. Layout and comments don't count."""
    steps = {step.id: [plan.ids(step.after), _fields_of(step)] for step in plan.steps}
    meaning = [plan.name, steps, plan.deadline_ms, plan.formulas, inputs]
    digest = sha256_hex(json.dumps(meaning, sort_keys=True).encode())
    return {"plan": plan.name, "digest": f"sha256:{digest}"}


def _fields_of(step: Step) -> list[Any]:
    """List the fields one by one, so that a new field doesn't change the digests of old runs."""
    return [
        [step.action, step.service, step.params, step.retries, step.timeout_ms],
        [step.destructive, step.needs_auth, step.idempotent, step.authorizes, step.authorizes_only],
        [step.resources, step.locks, sorted(step.inputs), step.outputs],
    ]


class RunJournal:
    """The history of one run. Only one that `for_writing` gave may be added to."""

    def __init__(self, file: JournalFile, redactor: Redactor | None = None) -> None:
        self._file, self._redactor = file, redactor or Redactor([])
        self.steps: dict[str, StepHistory] = {}
        """The history of each step that has been called."""
        self.calls: Counter[str] = Counter()
        """How many times each step has been called."""
        self._commits: dict[str, JsonObject] = {}
        for record in file.records[1:]:
            self._apply(record)

    @classmethod
    @contextmanager
    def for_writing(cls, path: Path, redactor: Redactor | None = None) -> Iterator["RunJournal"]:
        """Lock the run and yield its journal, which keeps the secrets of `redactor` out."""
        with JournalFile.for_writing(path) as file:
            yield cls(file, redactor)

    def require_run(self, header: JsonObject) -> None:
        """Raise `Refused` unless this is the journal of the run that `run_header` described."""
        own = self._file.records[0]
        if own["digest"] != header["digest"]:
            subject = f"the plan {quoted(own['plan'])}"
            if own["plan"] == header["plan"]:
                subject = "another version of this plan, or to a run with other inputs"
            message = f"This journal belongs to {subject}. Go back to that, or name a new journal."
            raise Refused(error("journal-other-plan", message, str(self._file.path)))

    def history(self, step: str) -> StepHistory:
        """Return what is known about the step with this id."""
        return self.steps.get(step, StepHistory())

    def result(self, step: str) -> Any:
        """Return the whole result of a committed step, or `NO_RESULT` if it is not known."""
        record = self._commits[step]
        if record.get("keptOnDevice"):
            return json.loads(self._result_path(step).read_bytes())
        return record.get("result", NO_RESULT)

    def record_intent(self, step: Step, server: str, arguments: JsonObject) -> None:
        """Record that a call is about to be sent."""
        self._add(
            step.id, "intent", server=server, tool=step.action, arguments=self._shown(arguments)
        )

    def record_commit(self, step: str, result: Any, *, is_needed: bool) -> None:
        """Record a success. `is_needed` says that a later step uses the result."""
        shown = self._shown(result)
        if is_needed and shown != result:
            self._add(step, "committed", result=shown, **self._keep_on_device(step, result))
        else:
            self._add(step, "committed", result=shown)

    def record_problem(self, step: str, status: Status, reason: str) -> None:
        """Record that a call failed, or that its answer never came."""
        self._add(step, status.lower(), reason=self._shown(reason))

    def reconcile(self, step: str, *, committed: bool, result: Any = NO_RESULT) -> None:
        """Record what a person found out about an unknown step. Raise `Refused` for another step.

        A step that was reconciled as committed without its result can be given the result later.
        """
        status = self.history(step).status
        lacks_result = status is Status.COMMITTED and self.result(step) is NO_RESULT
        if status is not Status.UNKNOWN and not (lacks_result and result is not NO_RESULT):
            unknown = [name for name, past in self.steps.items() if past.status is Status.UNKNOWN]
            state = f"is already {status.lower()}" if step in self.steps else "has not been called"
            others = f"These steps are: {listing(unknown)}." if unknown else "No step is."
            message = f"{quoted(step)} {state}, so it is not unknown. {others}"
            raise Refused(error("step-not-unknown", message, str(self._file.path)))
        # The servers' secrets are not known here, so the result stays out of the journal.
        kept = {} if result is NO_RESULT else self._keep_on_device(step, result)
        self._add(step, "committed" if committed else "failed", reconciled=True, **kept)

    def _shown(self, value: Any) -> Any:
        """Return a value as the journal may hold it: without secrets, and not too long."""
        value = self._redactor.value(value)
        text = value if isinstance(value, str) else json.dumps(value)
        return value if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."

    def _result_path(self, step: str) -> Path:
        return self._file.folder / f"result-{sha256_hex(json.dumps(step).encode())}.json"

    def _keep_on_device(self, step: str, result: Any) -> JsonObject:
        write_durably(self._result_path(step), json.dumps(result).encode())
        return {"keptOnDevice": True}

    def _add(self, step: str, event: str, **details: Any) -> None:
        record = {"step": step, "event": event, "at": format_time(clock.stamp()), **details}
        self._file.append(record)
        self._apply(record)

    def _apply(self, record: JsonObject) -> None:
        step = record["step"]
        if record["event"] == "intent":
            self.calls[step] += 1
            self.steps[step] = StepHistory(
                Status.UNKNOWN, "The run stopped before it was answered."
            )
            return
        status = Status(record["event"].upper())
        self.steps[step] = StepHistory(status, record.get("reason", ""), "reconciled" in record)
        if status is Status.COMMITTED:
            self._commits[step] = record
