"""The receiver's own `acs` program, which is the only thing that touches their store."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cartex.core.findings import Refused, Unreachable, error

_PATIENCE = 120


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
        return cls(found, db, actor)

    def run(
        self, command: str, *names: str, acting: bool = True, **options: str | list[str] | None
    ) -> Any:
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
                return json.loads(done.stdout)
            said = (done.stderr.strip() or done.stdout).decode(errors="replace").strip()
            reason = said.rpartition("\n")[2] if "Traceback" in said else " ".join(said.split())
        except (OSError, ValueError, subprocess.TimeoutExpired) as problem:
            reason = str(problem)
        raise Refused(error("acs-failed", f"`acs {command}` failed: {reason[:300]}"))

    def load(self, command: str, content: object) -> Any:
        """Run a command that reads a file."""
        with TemporaryDirectory() as folder:
            file = Path(folder, "records.json")
            file.write_text(json.dumps(content))
            return self.run(command, file=str(file))
