"""Pools that drop their queued work when the caller fails."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

CONNECTIONS = 8


@contextmanager
def threads() -> Iterator[Executor]:
    """For waiting on a server."""
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
