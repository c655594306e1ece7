"""Run functions in threads or in worker processes, and stop the work if the caller fails.

This module starts and kills processes of its own, which run the function that the caller passes. It
reads and writes no files itself. Callers estimate the cost of their work in milliseconds, and work
that is too small to pay for starting a process runs in the calling process.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from cartex.core.base.findings import Unreachable

_THREAD_COUNT = 8
MIN_COST_PER_WORKER = {"fork": 24, "spawn": 400}
"""For each start method, the least work in milliseconds that pays for starting one process."""

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_work: tuple[Callable[[Any, Any], Any], Any, Sequence[Any]]
"""This is set only in a pool's worker: the function, its shared argument, and the items."""


@contextmanager
def threads() -> Iterator[Executor]:
    """Yield a thread pool for network requests. Work still queued at the end is cancelled."""
    pool = ThreadPoolExecutor(_THREAD_COUNT)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def cores() -> int:
    """Return the number of CPU cores that worker processes can use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 61)  # Windows allows at most 61 workers in a pool.


def start_method() -> str:
    """Return how `multiprocessing` should start a worker: "fork" or "spawn".

    A fork starts at once and shares memory, but it is safe only on Linux, and only while this
    process has one thread.
    """
    return "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"


def map_in_processes(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    costs: Sequence[int] | None = None,
) -> Iterator[Result]:
    """Yield `function(shared, item)` for each item, in order, using a worker process per core.

    `costs` estimates each item's time in milliseconds, and defaults to 1 each. Put the costliest
    items first, so that the workers finish together. Raise `Unreachable` if a worker is killed.
    """
    costs = costs or [1] * len(items)
    method = start_method()
    workers = min(cores(), len(items), sum(costs) // MIN_COST_PER_WORKER[method])
    if workers < 2:
        yield from (function(shared, item) for item in items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Many small batches for each worker keep all the workers busy until the end.
    batches = _batches(costs, min(200, sum(costs) // (workers * 24)))
    pool = ProcessPoolExecutor(
        workers, get_context(method), _init_pool_worker, (function, shared, items)
    )
    try:
        for results in pool.map(_run_batch, batches):
            yield from results
    except BrokenExecutor:
        raise Unreachable("A worker process was killed, perhaps for lack of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def run_in_background(
    function: Callable[[Item], Result], item: Item, cost: int
) -> Iterator[Callable[[], Result]]:
    """Start `function(item)` in another process, and yield a function that waits for the result.

    `cost` estimates the time in milliseconds. If the other process fails, the call is repeated in
    this one, where its error can be raised. The other process is killed when the block ends.
    """
    method = start_method()
    if cores() < 2 or cost < MIN_COST_PER_WORKER[method]:
        yield lambda: function(item)
        return
    from multiprocessing import get_context

    # A pool would start threads here, and `map_in_processes` could then no longer fork.
    context: Any = get_context(method)
    receiver, sender = context.Pipe(duplex=False)
    with sender:
        process = context.Process(target=_send_result, args=(function, item, sender))
        process.start()

    def result() -> Result:
        with suppress(EOFError, OSError):
            value: Result = receiver.recv()
            return value
        return function(item)

    try:
        yield result
    finally:
        process.kill()
        process.join()
        receiver.close()


def _send_result(function: Callable[[Any], Any], item: Any, sender: Any) -> None:
    """In a worker, send the function's result through the pipe, or nothing if it raises."""
    _init_worker()
    with suppress(Exception):
        sender.send(function(item))


def _batches(costs: Sequence[int], batch_cost: int) -> Iterator[range]:
    """Split the items' indexes into consecutive ranges that each cost about `batch_cost`."""
    first = total = 0
    for end, cost in enumerate(costs, 1):
        total += cost
        if total >= batch_cost or end == len(costs):
            yield range(first, end)
            first, total = end, 0


def _init_pool_worker(
    function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]
) -> None:
    """Set up a worker of the pool, and store the work for `_run_batch`."""
    global _work
    _work = function, shared, items
    _init_worker()


def _init_worker() -> None:
    """Make this process ignore Ctrl-C, and exit when its parent does."""
    from multiprocessing import parent_process

    def exit_with_parent() -> None:
        """Wait for the parent to end, then exit. An orphan would hold its locks for ever."""
        if parent := parent_process():
            parent.join()
            os._exit(1)

    # The parent gets Ctrl-C too, and stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run_batch(batch: range) -> list[Any]:
    function, shared, items = _work
    return [function(shared, items[number]) for number in batch]
