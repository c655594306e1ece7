"""Run one program within limits on its time and its output, and stop whatever it started."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cartex.core.base.limits import LIMITS

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class ProgramResult:
    """What a program printed, and how it ended."""

    output: str
    errors: str
    failure: str | None
    """Why the program did not end well, such as "timed out", or None if it exited with 0."""


def run_limited(
    command: Sequence[str], stdin: str, folder: Path, environment: Mapping[str, str], seconds: float
) -> ProgramResult:
    """Run `command` in `folder` with only this environment, and return when it has been stopped."""
    with tempfile.TemporaryFile() as input_file:
        input_file.write(stdin.encode())
        input_file.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=input_file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        except OSError as problem:
            return ProgramResult("", str(problem), "could not start")
    output, errors = bytearray(), bytearray()
    with process:
        try:
            failure = _collect(process, output, errors, time.monotonic() + seconds)
        finally:
            with suppress(ProcessLookupError, PermissionError):  # Nothing is left of the group.
                os.killpg(process.pid, signal.SIGKILL)
    return ProgramResult(output.decode(errors="replace"), errors.decode(errors="replace"), failure)


def _collect(
    process: subprocess.Popen[bytes], output: bytearray, errors: bytearray, deadline: float
) -> str | None:
    """Read into `output` and `errors` until the process ends or passes a limit. Return any failure."""
    assert process.stdout
    assert process.stderr
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, output)
        selector.register(process.stderr, selectors.EVENT_READ, errors)
        while selector.get_map() and time.monotonic() < deadline:
            has_exited = process.poll() is not None
            ready = selector.select(0 if has_exited else _POLL_SECONDS)
            if has_exited and not ready:  # A child that it left behind holds the pipes open.
                break
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            if len(output) + len(errors) > LIMITS.agent_output_bytes:
                return "printed too much"
    try:
        status = process.wait(max(0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        return "timed out"
    return f"exited with {status}" if status else None
