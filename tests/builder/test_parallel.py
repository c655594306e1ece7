"""Test running a function in another process while the caller goes on with its own work."""

import multiprocessing
import os
import signal
import threading
import time

import pytest

from cartex.system import parallel


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(parallel, "start_method", lambda: "fork")


def test_only_costly_work_goes_to_another_process_and_starts_no_thread():
    before = threading.active_count()
    for cost, is_here in ((1, True), (1000, False)):
        with parallel.run_in_background(lambda _: os.getpid(), None, cost) as result:
            assert threading.active_count() == before
            assert (result() == os.getpid()) is is_here


def test_its_error_is_raised_here_and_only_once(capfd):
    with (
        parallel.run_in_background(os.stat, "absent", 1000) as result,
        pytest.raises(FileNotFoundError),
    ):
        result()
    assert capfd.readouterr().err == ""


def test_the_work_of_a_killed_process_is_done_here():
    def work(parent):
        return "done" if os.getpid() == parent else os.kill(os.getpid(), signal.SIGKILL)

    with parallel.run_in_background(work, os.getpid(), 1000) as result:
        assert result() == "done"


def test_work_that_nobody_waits_for_is_stopped():
    with parallel.run_in_background(time.sleep, 3600, 1000):
        (process,) = multiprocessing.active_children()
    assert process.exitcode == -signal.SIGKILL
