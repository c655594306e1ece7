"""Pools that drop their queued work when the caller fails."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from cartex.core.base.findings import Unreachable

CONNECTIONS = 8
WORTH_A_WORKER = {"fork": 24, "spawn": 400}
"""The least work, in milliseconds, for which starting a process pays."""

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_work: tuple[Callable[[Any, Any], Any], Any, Sequence[Any]]
"""In a worker: the function, what all its calls share, and the items."""


@contextmanager
def threads() -> Iterator[Executor]:
    """For waiting on a server."""
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 61)  # Windows can wait on no more processes.


def start_method() -> str:
    """A fork starts at once and shares memory, but is safe only on Linux, and with one thread."""
    return "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"


def on_every_core(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    costs: Sequence[int] | None = None,
) -> Iterator[Result]:
    """`function(shared, item)` for each item, in order. Put the costliest first.

    A cost of 1 is about a millisecond. Work that costs less than starting workers is done here.
    """
    costs = costs or [1] * len(items)
    method = start_method()
    workers = min(cores(), len(items), sum(costs) // WORTH_A_WORKER[method])
    if workers < 2:
        yield from (function(shared, item) for item in items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    batches = _batches(costs, min(200, sum(costs) // (workers * 24)))
    pool = ProcessPoolExecutor(workers, get_context(method), _start, (function, shared, items))
    try:
        for results in pool.map(_run, batches):
            yield from results
    except BrokenExecutor:
        raise Unreachable("A worker process was killed, perhaps for lack of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def meanwhile(
    function: Callable[[Item], Result], item: Item, cost: int
) -> Iterator[Callable[[], Result]]:
    """Start `function(item)` on another core. The value is a function that waits for the result.

    If the other process fails, the work is done again here, where its error can be raised.
    """
    method = start_method()
    if cores() < 2 or cost < WORTH_A_WORKER[method]:
        yield lambda: function(item)
        return
    from multiprocessing import get_context

    # A pool would start threads here, and `on_every_core` could then no longer fork.
    context: Any = get_context(method)
    receiver, sender = context.Pipe(duplex=False)
    with sender:
        process = context.Process(target=_answer, args=(function, item, sender))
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


def _answer(function: Callable[[Any], Any], item: Any, sender: Any) -> None:
    _become_a_worker()
    with suppress(Exception):
        sender.send(function(item))


def _batches(costs: Sequence[int], most: int) -> Iterator[range]:
    first = total = 0
    for end, cost in enumerate(costs, 1):
        total += cost
        if total >= most or end == len(costs):
            yield range(first, end)
            first, total = end, 0


def _start(function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]) -> None:
    global _work
    _work = function, shared, items
    _become_a_worker()


def _become_a_worker() -> None:
    import gc
    from multiprocessing import parent_process

    def die_with_parent() -> None:
        """Or a killed run's workers would hold its locks for ever."""
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it too, and winds things up.
    threading.Thread(target=die_with_parent, daemon=True).start()
    gc.freeze()  # Looking through what was inherited would copy it.
    gc.set_threshold(20_000)
    gc.enable()


def _run(batch: range) -> list[Any]:
    function, shared, items = _work
    return [function(shared, items[number]) for number in batch]
