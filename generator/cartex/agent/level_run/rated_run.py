"""Run a benchmark's held-out tasks once each, and return the outcomes that a level is issued from.

It records the attempt in this device's state folder, through `attempts`.
"""

from collections.abc import Callable
from typing import NamedTuple

from cartex.agent.level_run.attempts import Trajectory, open_attempt
from cartex.agent.level_run.benchmark import BenchmarkFile
from cartex.agent.level_run.results import trajectory_digest
from cartex.agent.level_run.runner import AgentRunner, AgentTask, PairedTries
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.digests import digest_of
from cartex.core.level.issue import Outcomes
from cartex.core.parsing import jsontext


class RatedRun(NamedTuple):
    """The tries of a finished attempt, and their outcomes."""

    tries: list[PairedTries]
    outcomes: Outcomes


def run_held_out(
    runner: AgentRunner,
    cartridge: Cartridge,
    benchmark: BenchmarkFile,
    on_try: Callable[[int, Trajectory], None],
    *,
    most_tasks: int | None = None,
    is_sealed: bool = False,
    new_attempt: bool = False,
) -> RatedRun:
    """Start or resume the attempt. Raise `Refused` if that could try a task a second time."""
    rom_digest, identity, sandbox = cartridge.rom.digest, benchmark.identity(), runner.sandbox
    drawn = benchmark.draw(rom_digest)[:most_tasks]
    command = runner.redactor.value(runner.command)
    conditions = {
        "sandbox": "bubblewrap" if sandbox.bubblewrap else "none",
        "network": sandbox.network or not sandbox.bubblewrap,
        "sealed": is_sealed,
        "timeoutSeconds": sandbox.seconds,
        "agent": digest_of(jsontext.compact(command)),
    }
    settings = conditions | {
        "benchmark": identity.digest,
        "number of tasks": len(drawn),
        "list of shared paths": sorted(map(str, sandbox.shared)),
        "list of variables": sorted(sandbox.environment),
    }
    with open_attempt(rom_digest, benchmark.id, settings, start_new=new_attempt) as attempt:
        tries = runner.run(list(map(AgentTask.of, drawn)), cartridge, attempt, on_try)
    tasks = [
        {
            "task": task.id,
            "difficulty": task.difficulty,
            "passed": not pair.with_cartridge.failure,
            "trajectory": trajectory_digest(pair),
        }
        for task, pair in zip(drawn, tries, strict=True)
    ]
    outcomes = {
        "romDigest": rom_digest,
        "benchmark": identity.to_json(),
        "conditions": conditions | {"attempt": attempt.number},
        "tasks": tasks,
    }
    return RatedRun(tries, Outcomes.read(outcomes))
