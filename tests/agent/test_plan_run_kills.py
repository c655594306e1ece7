"""Kill the runner, or the server, at each point of a plan that moves money. No call happens twice."""

import json
import os
import signal
import stat
from itertools import count
from pathlib import Path

import pytest

import cartex.agent.plan_run.servers  # noqa: F401  # Loaded once, and not in each forked runner.
from cartex.cli.main import main
from support.bank import RUN, calls, reconcile, server, set_up, step

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks the runner.")

MONEY = {"destructive": True, "resources": ["account"], "locks": ["account"]}
STEPS = [
    step("approve", action="approve", authorizes=["debit", "credit", "fee"]),
    step("debit", "approve", **MONEY),
    step("fee", "approve", destructive=True),
    step("credit", "debit", {"value": "$debit.key"}, **MONEY),
]
NAMES = [entry["id"] for entry in STEPS]
SERVERS = [pytest.param((), id="plain"), pytest.param(["--sdk"], id="sdk", marks=pytest.mark.peers)]


def run_in_child(kill_at=None):
    """Return the exit status of a run that is killed at that point, counting from 0.

    Each write to the journal has two points: half written, and synced. Each new file has one.
    """
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    points, sync, status = count(), os.fsync, 3

    def deadly_sync(descriptor):
        own = os.fstat(descriptor)
        is_journal = os.path.exists("journal") and os.path.samestat(own, os.stat("journal"))
        if is_journal and next(points) == kill_at:
            os.ftruncate(descriptor, own.st_size - 40)
            os.kill(os.getpid(), signal.SIGKILL)
        sync(descriptor)
        if (is_journal or stat.S_ISDIR(own.st_mode)) and next(points) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        os.fsync = deadly_sync
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        main(list(RUN))
    except SystemExit as exit:
        status = exit.code
    finally:
        os._exit(status)


def finish(cli):
    """Resume, and reconcile as a person would, from the server's books. Return what was unknown."""
    first = cli(*RUN, "--json", status=None).json
    for name in first["reconcile"]:
        assert first["steps"][name] == "UNKNOWN"
        assert name not in first["called"]
        flags = ("--committed", "--result", '{"key": 1}') if name in calls() else ("--failed",)
        reconcile(cli, name, *flags)
    last = cli(*RUN, "--json", status=None).json if first["reconcile"] else first
    committed = [name for name, status in last["steps"].items() if status == "COMMITTED"]
    assert sorted(calls()) == sorted(committed)
    assert set(last["steps"].values()) <= {"COMMITTED", "FAILED", "SKIPPED"}
    assert {name for name in NAMES if last["steps"][name] == "FAILED"} <= set(first["reconcile"])
    return first["reconcile"]


@pytest.mark.parametrize("flags", SERVERS)
def test_the_runner_is_killed_at_each_write(cli, tmp_path, monkeypatch, flags):
    unknown = set()
    for point in count():
        (tmp_path / str(point)).mkdir()
        monkeypatch.chdir(tmp_path / str(point))
        set_up(*STEPS, servers={"bank": server(*flags)})
        if (status := run_in_child(kill_at=point)) == 0:
            break
        assert status == -signal.SIGKILL
        unknown.update(finish(cli))
    assert point >= 4 * len(STEPS)
    assert unknown == set(NAMES)


@pytest.mark.parametrize("flags", SERVERS)
@pytest.mark.parametrize("victim", ["runner", "server"])
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("name", NAMES)
def test_a_kill_during_a_call_leaves_it_unknown(cli, name, moment, victim, flags):
    set_up(*STEPS, faults={f"{moment} {name}": f"kill {victim}"}, servers={"bank": server(*flags)})
    assert run_in_child() == (1 if victim == "server" else -signal.SIGKILL)
    assert name in finish(cli)
    assert (name in calls()) == (moment == "after")


@pytest.mark.parametrize("name", NAMES)
def test_the_server_is_killed_just_after_it_answers(cli, name):
    set_up(*STEPS, faults={f"answered {name}": "kill server"})
    assert run_in_child() in (0, 1)
    assert name not in finish(cli)


def test_ctrl_c_leaves_the_call_unknown_and_exits_1():
    set_up(*STEPS, faults={"after approve": "interrupt runner"})
    assert run_in_child() == 1
    assert json.loads(Path("journal").read_text().splitlines()[-1])["event"] == "intent"
