"""The receiver's own `acs` program, which is the only thing that touches their store."""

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

_PATIENCE = 120
_Option = str | list[str] | None


def _failed(command: str, reason: str) -> Refused:
    return Refused(error("acs-failed", f"`acs {command}` failed: {reason[:300]}"))


@dataclass(frozen=True, slots=True)
class Reply:
    """What `acs` printed. Another version, or another program of that name, may print anything."""

    command: str
    value: object

    def text(self, key: str) -> str:
        if not isinstance(found := dig(self.value, key), str):
            raise self._unexpected(f"an object with {quoted(key)}")
        return found

    def items(self, number: int | None = None) -> list["Reply"]:
        if not isinstance(self.value, list) or number not in (None, len(self.value)):
            raise self._unexpected("a list" if number is None else count(number, "record"))
        return [Reply(self.command, item) for item in self.value]

    def _unexpected(self, due: str) -> Refused:
        printed = quoted(json.dumps(self.value))
        return _failed(self.command, f"it printed {printed}, not {due}. Is it OACS's own acs?")


@dataclass(frozen=True, slots=True)
class Acs:
    program: str
    db: str | None = None
    actor: str | None = None

    @classmethod
    def find(cls, program: str | None, db: str | None, actor: str | None) -> "Acs":
        beside_cartex = str(Path(sys.executable).parent)
        found = shutil.which(program or "acs") or shutil.which(program or "acs", path=beside_cartex)
        if found is None:
            raise Unreachable(
                f"Can't find {program or 'acs'}. `pip install oacs` brings it, or name it with --acs."
            )
        if found.lower().endswith((".bat", ".cmd")):  # cmd.exe would run a sender's text as code.
            raise Unreachable(f"{found} is a batch file. Name acs.exe itself with --acs.")
        return cls(found, db, actor)

    def run(self, command: str, *names: str, acting: bool = True, **options: _Option) -> Reply:
        """Each option is one `--name=value` argument, so no value can pass for another option."""
        options |= {"db": self.db, "actor": self.actor if acting else None}
        flags = [
            f"--{name.replace('_', '-')}={value}"
            for name, values in options.items()
            for value in ([values] if isinstance(values, str) else values or [])
        ]
        arguments = [
            self.program,
            *command.split(),
            "--json",
            *flags,
            *(["--", *names] if names else []),
        ]
        environment = os.environ | {
            "PYTHONUTF8": "1",
            "TYPER_STANDARD_TRACEBACK": "1",
            "_TYPER_STANDARD_TRACEBACK": "1",
        }
        try:
            done = subprocess.run(
                arguments,
                capture_output=True,
                stdin=subprocess.DEVNULL,
                env=environment,
                timeout=_PATIENCE,
            )
            if done.returncode == 0:
                return Reply(command, json.loads(done.stdout))
            said = (done.stderr.strip() or done.stdout).decode(errors="replace").strip()
            reason = said.rpartition("\n")[2] if "Traceback" in said else " ".join(said.split())
        except (OSError, ValueError, RecursionError, subprocess.TimeoutExpired) as problem:
            reason = str(problem)
        raise _failed(command, reason)

    def load(self, command: str, content: object) -> Reply:
        """Run a command that reads a file."""
        with TemporaryDirectory() as folder:
            file = Path(folder, "records.json")
            file.write_bytes(json.dumps(content).encode())
            return self.run(command, file=str(file))
