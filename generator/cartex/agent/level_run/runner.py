"""Give each task to an agent twice, with a cartridge and without it, and grade the answers.

The agent is any command. It reads the prompt on its standard input, and prints its answer. Grading
starts after the agent's sandbox is gone, and a grader's script gets a sandbox of its own.
"""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cartex.agent.level_run.attempts import INTERRUPTED, LevelAttempt, Trajectory
from cartex.agent.level_run.benchmark import BenchmarkTask
from cartex.agent.level_run.cartridge_files import write_cartridge
from cartex.agent.level_run.checks import AnswerCheck, passes
from cartex.agent.level_run.sandbox import Sandbox
from cartex.agent.plan_run.redaction import Redactor, secrets_in_arguments
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.findings import UsageError
from cartex.core.base.timestamps import format_time
from cartex.system import clock


@dataclass(frozen=True)
class AgentTask:
    """A task that is ready to run, from a benchmark or from a skill's evals."""

    id: str
    prompt: str
    files: Mapping[str, bytes]
    checks: Sequence[AnswerCheck]

    @classmethod
    def of(cls, task: BenchmarkTask) -> "AgentTask":
        """Return a benchmark's task in this form."""
        files = {path: text.encode() for path, text in task.files.items()}
        return cls(task.id, task.prompt, files, task.checks)


class PairedTries(NamedTuple):
    """The two tries of one task."""

    with_cartridge: Trajectory
    without: Trajectory


class AgentRunner:
    """An agent's command, and the sandbox that it runs in."""

    def __init__(self, command: str, sandbox: Sandbox) -> None:
        """Split `command` as a shell would. The files that it names become visible to the agent."""
        try:
            words = shlex.split(command)
        except ValueError as problem:
            raise UsageError(f"Can't read the agent's command: {problem}.") from None
        if not words:
            raise UsageError("The agent's command is empty.")
        words[0] = shutil.which(words[0]) or words[0]
        self.command = [os.path.abspath(word) if os.path.isfile(word) else word for word in words]
        named_files = [Path(word) for word in self.command if os.path.isfile(word)]
        self.sandbox = sandbox.sharing(named_files)
        self.redactor = Redactor([*sandbox.environment.values(), *secrets_in_arguments(words)])
        """Keeps the values of the agent's variables and secret options out of every record."""

    def run(
        self,
        tasks: Sequence[AgentTask],
        cartridge: Cartridge,
        attempt: LevelAttempt | None,
        on_try: Callable[[int, Trajectory], None],
        *,
        hide_evals: bool = False,
    ) -> list[PairedTries]:
        """Return the tries of each task. Those that `attempt` has recorded are not made again.

        `on_try` is called after each new try, with the task's position, counted from 1.
        """
        with tempfile.TemporaryDirectory() as temporary:
            full, empty = Path(temporary, "cartridge"), Path(temporary, "empty")
            write_cartridge(cartridge, full, hide_evals=hide_evals)
            empty.mkdir()

            def try_once(position: int, task: AgentTask, with_cartridge: bool) -> Trajectory:
                if attempt and (recorded := attempt.recorded(position, with_cartridge)):
                    return recorded
                # The try is recorded as failed first, so stopping the run gains nothing.
                started = _interrupted_try(task, with_cartridge)
                if attempt:
                    attempt.record(position, started)
                result = self._answer_and_grade(task, full if with_cartridge else empty, empty)
                finished = started.model_copy(update=result)
                if attempt:
                    attempt.record(position, finished)
                on_try(position, finished)
                return finished

            return [
                PairedTries(try_once(position, task, True), try_once(position, task, False))
                for position, task in enumerate(tasks, 1)
            ]

    def _answer_and_grade(
        self, task: AgentTask, cartridge: Path, empty: Path
    ) -> dict[str, str | None]:
        """Return the fields of a `Trajectory` that say how the try ended."""
        result = self.sandbox.run(self.command, task.prompt, task.files, cartridge)
        grader = replace(self.sandbox, network=False, environment={})

        def run_script(script: str) -> bool:
            return not grader.run(["sh", "-c", script], result.output, task.files, empty).failure

        failure = result.failure
        if not failure and not all(
            passes(check, result.output, run_script) for check in task.checks
        ):
            failure = "wrong answer"
        output, errors = self.redactor.value([result.output, result.errors])
        return {"failure": failure, "output": output, "errors": errors}


def _interrupted_try(task: AgentTask, with_cartridge: bool) -> Trajectory:
    return Trajectory.read(
        {
            "task": task.id,
            "withCartridge": with_cartridge,
            "startedAt": format_time(clock.stamp()),
            "salt": os.urandom(16).hex(),
            "failure": INTERRUPTED,
        }
    )
