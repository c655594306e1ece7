"""Check a plan, then make its calls, each as soon as the plan allows it.

Every call goes through the same four stages:

1. The monitor is told that the step begins, and refuses if that would break a property.
2. The intent is written to the journal, and synced to the disk.
3. The request is sent, once.
4. What came of it is written to the journal, and reported to the monitor.

A step with no answer stays in progress for the monitor. It keeps its locks and resources, because
its tool may still be at work. This module starts servers and writes the journal.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cartex.agent.plan_run.account import RunAccount, account_of, has_retry_left, is_due
from cartex.agent.plan_run.arguments import ArgumentResolver, MissingValue
from cartex.agent.plan_run.journal import RunJournal, run_header
from cartex.agent.plan_run.journal_file import JournalFile, has_records
from cartex.agent.plan_run.settings import ServerSettings
from cartex.core.artifacts.plan.check import PlanReport, check_plan, load_plan
from cartex.core.artifacts.plan.monitor import ForbiddenEvent, Monitor, Status
from cartex.core.artifacts.plan.plan import Plan, Step
from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import listing
from cartex.core.trust.context import Context

if TYPE_CHECKING:
    from cartex.agent.plan_run.servers import ToolServer

DEFAULT_JOBS = 32

StepCallback = Callable[[Step, Status | None], None]
"""A function that is called with None when a call is sent, and with its status when it ends."""


class PlanNotProved(Refused):
    """A property of the plan fails or is undecided. `report` has the verdicts."""

    report: PlanReport


class PlanRun:
    """A plan that has passed its check, with the values of its inputs."""

    def __init__(self, data: bytes, context: Context, inputs: Mapping[str, Any]) -> None:
        """Raise `Refused` if `data` is not a plan whose properties all hold."""
        self.plan = load_plan(data, context)
        report = check_plan(data, context)
        if not report.ok:
            names = listing(name for name, outcome in report.properties.items() if not outcome.ok)
            refusal = PlanNotProved(
                error("plan-not-proved", f"Nothing was run, because the plan doesn't pass {names}.")
            )
            refusal.report = report
            raise refusal
        self._resolver = ArgumentResolver(self.plan, inputs)
        self._findings = [*report.findings, *self._resolver.check_inputs()]
        self._header = run_header(self.plan, inputs)
        self._journal: RunJournal | None = None
        self._called: list[str] = []
        self._held_back: dict[str, str] = {}

    def preview(self, journal_path: Path | None) -> RunAccount:
        """Return what is left to call. No server is started, and nothing is written."""
        if journal_path and has_records(journal_path):
            self._journal = RunJournal(JournalFile(journal_path))
            self._journal.require_run(self._header)
        return self._account()

    def run(
        self,
        settings: ServerSettings,
        journal_path: Path,
        *,
        jobs: int = DEFAULT_JOBS,
        on_step: StepCallback = lambda step, status: None,
    ) -> RunAccount:
        """Make the calls that the journal leaves to make, at most `jobs` at a time.

        Ctrl-C stops the run, and the account is still returned.
        """
        with ExitStack() as stack:

            def open_journal() -> RunJournal:
                journal = RunJournal.for_writing(journal_path, settings.redactor)
                self._journal = stack.enter_context(journal)
                self._journal.require_run(self._header)
                return self._journal

            async def make_calls(steps: list[Step]) -> None:
                from cartex.agent.plan_run.servers import servers_for  # The SDK is slow to import.

                async with servers_for(steps, settings) as servers:
                    if self._journal is None:  # A run that can't start leaves no journal.
                        JournalFile.create(journal_path, self._header)
                    journal = self._journal or open_journal()
                    scheduler = _Scheduler(self.plan, self._resolver, journal, servers, on_step)
                    self._called, self._held_back = scheduler.called, scheduler.held_back
                    await scheduler.run(jobs)

            if has_records(journal_path):
                open_journal()
            due = [name for stage in self._account().order for name in stage]
            with suppress(KeyboardInterrupt):
                if due:
                    asyncio.run(make_calls([self.plan.steps[self.plan.index[n]] for n in due]))
            return self._account()

    def _account(self) -> RunAccount:
        return account_of(
            self.plan,
            self._journal,
            called=self._called,
            held_back=self._held_back,
            findings=self._findings,
        )


class _Scheduler:
    """Starts each step once its dependencies have committed and its locks are free."""

    def __init__(
        self,
        plan: Plan,
        resolver: ArgumentResolver,
        journal: RunJournal,
        servers: Mapping[str, "ToolServer"],
        on_step: StepCallback,
    ) -> None:
        self._plan, self._resolver, self._journal = plan, resolver, journal
        self._servers, self._on_step = servers, on_step
        self._monitor = Monitor(plan, implicit_locks=True)
        self._incomplete_parents = [len(step.after) for step in plan.steps]
        self._ready = deque(step for step in plan.steps if not step.after)
        self._waiting: dict[str, deque[Step]] = defaultdict(deque)  # By the lock that they need.
        self._unanswered: set[str] = set()  # The unknown steps that the monitor has in progress.
        self._started_at = time.monotonic()
        self.called: list[str] = []
        self.held_back: dict[str, str] = {}

    async def run(self, jobs: int) -> None:
        """Return when no call is in progress and none can be made."""
        self._replay_journal()
        calls: set[asyncio.Task[None]] = set()
        try:
            while self._ready or calls:
                while self._ready and len(calls) < jobs:
                    step = self._ready.popleft()
                    if step.id in self._servers and (arguments := self._begin(step)) is not None:
                        calls.add(asyncio.create_task(self._call(step, arguments)))
                    else:
                        self._wake_waiting_steps(step)
                if calls:
                    done, calls = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
                    await asyncio.gather(*done)  # This raises a failure to write the journal.
        finally:
            for call in calls:
                call.cancel()
            await asyncio.gather(*calls, return_exceptions=True)

    def _replay_journal(self) -> None:
        """Bring the monitor to where the last run stopped."""
        steps = [self._plan.steps[index] for index in self._plan.dag.order]
        for step in steps:
            if self._journal.history(step.id).status is Status.COMMITTED:
                self._monitor.observe(step.id, "begin")
                self._complete(step)
        for step in steps:
            if self._journal.history(step.id).status is Status.UNKNOWN:
                self._monitor.observe(step.id, "begin")
                self._unanswered.add(step.id)

    def _begin(self, step: Step) -> dict[str, Any] | None:
        """Return the arguments of the step's call, or None if it may not be made now."""
        if not is_due(step, self._journal):
            return None
        try:
            if reason := self._obstacle(step):
                self.held_back[step.id] = reason
                return None
            arguments = self._resolver.arguments(step, self._journal.result)
            if step.id in self._unanswered:
                self._unanswered.remove(step.id)
            else:
                self._monitor.observe(step.id, "begin")  # Stage 1.
        except (MissingValue, ForbiddenEvent) as problem:
            self.held_back[step.id] = str(problem)
            return None
        return arguments

    def _obstacle(self, step: Step) -> str | None:
        """Return why the step can't begin now. If it lacks a lock, queue it for that lock."""
        if (server := self._servers[step.id]).has_stopped:
            return f"The server {server.name} has stopped. Run the plan again to restart it."
        deadline = self._plan.deadline_ms
        if deadline is not None and (time.monotonic() - self._started_at) * 1000 > deadline:
            return f"The deadline of {deadline:,} ms has passed."
        for lock in step.locks:
            if (holder := self._monitor.lock_holder(lock)) not in (None, step.id):
                self._waiting[lock].append(step)
                return f"{holder} may still be at work, and holds the lock {lock}."
        return None

    async def _call(self, step: Step, arguments: dict[str, Any]) -> None:
        journal, server = self._journal, self._servers[step.id]
        self._on_step(step, None)
        journal.record_intent(step, server.name, arguments)  # Stage 2.
        self.called.append(step.id)
        answer = await server.call(step.action, arguments, step.timeout_ms)  # Stage 3.
        if answer.status is Status.COMMITTED:  # Stage 4.
            journal.record_commit(step.id, answer.result, is_needed=self._resolver.is_used(step))
            self._complete(step)
        else:
            journal.record_problem(step.id, answer.status, answer.reason)
            if answer.status is Status.FAILED:
                self._monitor.observe(step.id, "fail")
            else:
                self._unanswered.add(step.id)
            if has_retry_left(step, journal):
                self._ready.append(step)
        self._wake_waiting_steps(step)
        self._on_step(step, answer.status)

    def _complete(self, step: Step) -> None:
        self._monitor.observe(step.id, "complete")
        for child in self._plan.dag.children[self._plan.index[step.id]]:
            self._incomplete_parents[child] -= 1
            if not self._incomplete_parents[child]:
                self._ready.append(self._plan.steps[child])

    def _wake_waiting_steps(self, step: Step) -> None:
        """Give the next step in the queue its turn at each lock of `step` that is free."""
        for lock in step.locks:
            if self._waiting[lock] and self._monitor.lock_holder(lock) is None:
                self._ready.appendleft(self._waiting[lock].popleft())
