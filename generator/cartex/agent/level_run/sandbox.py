"""Run a command in a fresh bubblewrap sandbox that holds one task and a cartridge.

The sandbox starts empty. It gets the system's programs and the paths that the user shares, all
read-only, and a working folder, a home and a `/tmp` in memory. It has its own processes and users,
none of the caller's environment, and no network unless that is asked for.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cartex.agent.level_run.process import ProgramResult, run_limited
from cartex.core.base.findings import UsageError
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import quoted

_SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"),
)
_NETWORK_PATHS = (
    *("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"),
    *("/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates"),
)
_SYSTEM_PROGRAMS = "/usr/local/bin:/usr/bin:/bin"
_INSIDE = Path("/sandbox")
_SKILL_FOLDERS = (".agents", ".claude")  # Agents look for skills under these, in their home.
_START = 'cp -R "$1/." . && shift && exec "$@"'  # Copy the task's files, then become the command.
_PROBE_SECONDS = 30
_INSIST = "To run the agent with access to all your files, pass --unsafe-no-sandbox."


@dataclass(frozen=True)
class Sandbox:
    """What a command may reach, and for how long."""

    bubblewrap: str | None
    """The path of `bwrap`. With None, a command gets fresh folders but is not confined to them."""
    seconds: int
    network: bool = False
    shared: Sequence[Path] = ()
    """Absolute paths that the command can read."""
    environment: Mapping[str, str] = field(default_factory=dict)

    def sharing(self, paths: Iterable[Path]) -> "Sandbox":
        """Return a sandbox in which these paths can be read too. Raise `UsageError` if one is missing."""
        sandbox = self
        for path in (Path(os.path.abspath(path)) for path in paths):
            if not path.exists():
                raise UsageError(f"Can't share {path} with the agent: it doesn't exist.")
            if not any(map(path.is_relative_to, sandbox._visible_paths())):
                sandbox = replace(sandbox, shared=[*sandbox.shared, path])
        return sandbox

    def require_hidden(self, secrets: Iterable[Path]) -> None:
        """Raise `UsageError` if a command in the sandbox could read one of these paths."""
        if not self.bubblewrap:
            return
        for secret in secrets:
            for visible in self._visible_paths():
                outer, inner = visible.resolve(), secret.resolve()
                if inner.is_relative_to(outer) or outer.is_relative_to(inner):
                    raise UsageError(
                        f"The agent could read {secret}, because {visible} is visible in the "
                        "sandbox. Move it, or share less."
                    )

    def require_program(self, program: str) -> None:
        """Raise `UsageError` unless the sandbox starts and has `program`, which is not run."""
        script = 'echo started; found=$(command -v "$1") && test -x "$found"'
        with tempfile.TemporaryDirectory() as empty:
            command = ["sh", "-c", script, "sh", program]
            result = self.run(command, "", {}, Path(empty), _PROBE_SECONDS)
        if not result.output:
            raise UsageError(
                f"The sandbox can't start: {quoted(result.errors.strip(), 300)}. It needs "
                f"bubblewrap 0.8 or later, and permission to make user namespaces. {_INSIST}"
            )
        if result.failure:
            raise UsageError(
                f"The sandbox has no executable {quoted(program)}. Check the name, and give "
                "--share the folder that it is installed in."
            )

    def run(
        self,
        command: Sequence[str],
        stdin: str,
        files: Mapping[str, bytes],
        cartridge: Path,
        seconds: int | None = None,
    ) -> ProgramResult:
        """Run `command` among a copy of `files`, with the folder `cartridge` for it to read."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
            outside = Path(temporary)
            write_tree(outside / "task", files)
            if self.bubblewrap:
                root, prefix = _INSIDE, [self.bubblewrap, *self._options(outside, cartridge)]
            else:
                root, prefix = outside, []
                _prepare_unconfined(outside, cartridge)
            environment = {
                "PATH": _SYSTEM_PROGRAMS if self.bubblewrap else os.environ.get("PATH", os.defpath),
                "LANG": "C.UTF-8",
                **self.environment,
                "HOME": str(root / "home"),
                "CARTEX_CARTRIDGE": str(root / "cartridge"),
            }
            words = [*prefix, "/bin/sh", "-c", _START, "sh", str(root / "task"), *command]
            folder = outside if self.bubblewrap else outside / "work"
            return run_limited(words, stdin, folder, environment, seconds or self.seconds)

    def _visible_paths(self) -> list[Path]:
        system = [*_SYSTEM_PATHS, *(_NETWORK_PATHS if self.network else ())]
        return [*map(Path, system), *self.shared]

    def _options(self, outside: Path, cartridge: Path) -> list[str]:
        """Return bubblewrap's options. It mounts in this order, so later paths lie on top."""
        options: list[object] = ["--unshare-all", "--unshare-user", "--disable-userns"]
        options += ["--uid", 1000, "--gid", 1000, "--cap-drop", "ALL", "--hostname", "sandbox"]
        options += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
        if self.network:
            options.append("--share-net")
        for folder in ("/tmp", "/dev/shm", _INSIDE / "home", _INSIDE / "work"):
            options += ["--size", LIMITS.sandbox_folder_bytes, "--tmpfs", folder]
        for path in self._visible_paths():
            options += ["--ro-bind-try", path, path]
        options += ["--ro-bind", outside / "task", _INSIDE / "task"]
        options += ["--ro-bind", cartridge, _INSIDE / "cartridge"]
        for name in _SKILL_FOLDERS:
            options += ["--ro-bind-try", cartridge / "skills", _INSIDE / "home" / name / "skills"]
        options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", _INSIDE / "work"]
        return [*map(str, options), "--"]


def find_bubblewrap() -> str:
    """Return the path of `bwrap`. Raise `UsageError` if it is not installed."""
    if path := shutil.which("bwrap"):
        return os.path.abspath(path)
    raise UsageError(f"There is no sandbox. On Linux, install the package bubblewrap. {_INSIST}")


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Create a temporary `folder` with these files, whose paths have been checked."""
    folder.mkdir()
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _prepare_unconfined(root: Path, cartridge: Path) -> None:
    """Make the folders that a sandbox would have. The cartridge is copied, as it can be changed."""
    (root / "work").mkdir()
    shutil.copytree(cartridge, root / "cartridge")
    for name in _SKILL_FOLDERS:
        (root / "home" / name).mkdir(parents=True)
        (root / "home" / name / "skills").symlink_to(root / "cartridge" / "skills")
