"""Run the user's `acs` program as a subprocess, and read the JSON that it prints.

`acs` is the command line of OACS, a format and a store for agents' memories and context. Cartex
never opens that store itself: all reading and writing goes through `acs`. The only file that this
module writes is a temporary one, for a command that takes its input from a file.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.base.messages import count, quoted
from cartex.core.parsing.jsontext import dig

_TIMEOUT_SECONDS = 120
_ENVIRONMENT = {
    "PYTHONUTF8": "1",
    # Typer, which `acs` uses, then prints a plain traceback, whose last line is the error.
    "TYPER_STANDARD_TRACEBACK": "1",
    "_TYPER_STANDARD_TRACEBACK": "1",
}
_OptionValue = str | list[str] | None


@dataclass(frozen=True, slots=True)
class AcsReply:
    """The JSON that a command printed.

    Its shape is checked as it is read, because another version of `acs`, or another program of that
    name, may print anything.
    """

    command: str
    value: object

    def text(self, key: str) -> str:
        """Return the string under `key`. Raise `Refused` if the reply has none."""
        text = dig(self.value, key)
        if not isinstance(text, str):
            raise self._unexpected(f"an object with {quoted(key)}")
        return text

    def items(self, length: int | None = None) -> list["AcsReply"]:
        """Return the items. Raise `Refused` unless the reply is a list, of `length` if given."""
        if not isinstance(self.value, list) or length not in (None, len(self.value)):
            raise self._unexpected("a list" if length is None else count(length, "record"))
        return [AcsReply(self.command, item) for item in self.value]

    def _unexpected(self, expected: str) -> Refused:
        printed = quoted(json.dumps(self.value))
        return _failure(
            self.command,
            f"it printed {printed}, not {expected}. Check that it is the acs of the oacs package.",
        )


@dataclass(frozen=True, slots=True)
class Acs:
    """An `acs` program, with the store to use and the actor to act as. None means its default."""

    program: str
    db: str | None = None
    actor: str | None = None

    @classmethod
    def find(cls, program: str | None, db: str | None, actor: str | None) -> "Acs":
        """Look for `program`, or for `acs`, on PATH and then in the folder of this Python.

        Raise `Unreachable` if it is not there, or if it is a Windows batch file.
        """
        name = program or "acs"
        path = shutil.which(name) or shutil.which(name, path=str(Path(sys.executable).parent))
        if path is None:
            raise Unreachable(
                f"Can't find {name}. Install it with `pip install oacs`, or give its path with --acs."
            )
        # The arguments hold a sender's text, which cmd.exe could run as commands.
        if path.lower().endswith((".bat", ".cmd")):
            raise Unreachable(
                f"{path} is a batch file, which can't be given a sender's text safely. "
                "Give the path of acs.exe itself with --acs."
            )
        return cls(path, db, actor)

    def run(
        self, command: str, *operands: str, as_actor: bool = True, **options: _OptionValue
    ) -> AcsReply:
        """Run a command, such as "memory commit". Raise `Refused` if it fails or prints no JSON.

        An option that is None is left out, and one that is a list is repeated. Pass
        `as_actor=False` for a command that doesn't take `--actor`.
        """
        options |= {"db": self.db, "actor": self.actor if as_actor else None}
        # Each option is one `--name=value` argument, and operands follow `--`, so that no value can
        # be mistaken for an option.
        arguments = [self.program, *command.split(), "--json"]
        for name, values in options.items():
            for value in [values] if isinstance(values, str) else values or []:
                arguments.append(f"--{name.replace('_', '-')}={value}")
        if operands:
            arguments += ["--", *operands]
        try:
            process = subprocess.run(
                arguments,
                capture_output=True,
                stdin=subprocess.DEVNULL,
                env=os.environ | _ENVIRONMENT,
                timeout=_TIMEOUT_SECONDS,
            )
            if process.returncode == 0:
                return AcsReply(command, json.loads(process.stdout))
            reason = _error_line(process)
        except (OSError, ValueError, RecursionError, subprocess.TimeoutExpired) as problem:
            reason = str(problem)
        raise _failure(command, reason)

    def run_with_file(self, command: str, content: object) -> AcsReply:
        """Write `content` to a temporary JSON file, and run `command` with that as its `--file`."""
        with TemporaryDirectory() as folder:
            file = Path(folder, "records.json")
            file.write_bytes(json.dumps(content).encode())
            return self.run(command, file=str(file))


def _error_line(process: "subprocess.CompletedProcess[bytes]") -> str:
    """Return what a failed command printed, on one line. Of a traceback, return the last line."""
    output = (process.stderr.strip() or process.stdout).decode(errors="replace").strip()
    return output.rpartition("\n")[2] if "Traceback" in output else " ".join(output.split())


def _failure(command: str, reason: str) -> Refused:
    return Refused(error("acs-failed", f"`acs {command}` failed: {reason[:300]}"))
