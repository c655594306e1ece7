"""Replace several files and folders so that either all of them change, or none does.

1. `scratch.json` lists the temporary folders that are about to be made.
2. The new content is written to them. A full disk stops the change here, with nothing replaced.
3. `journal.json` lists the steps, with a fingerprint of each target before and after.
4. Renames carry out the steps. If one fails, the earlier ones are undone.
5. The journal is deleted, and then the temporary folders.

If the process is killed, `recover` goes on from there. Both records are in the user's state folder,
so a repository can't supply them. The fingerprints keep recovery from discarding anything that the
user or git has changed in the meantime.
"""

import json
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from cartex.client.install.failures import describe_os_error
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Finding, Unreachable, info, warning
from cartex.system import windows
from cartex.system.files import file_digest, files_under, temporary_beside, write_file

_SCRATCH, _JOURNAL = "scratch.json", "journal.json"
_FORMAT = "cartex.transaction/1"


class Replacement(NamedTuple):
    """A file or folder to create, replace or remove."""

    target: Path
    before: str | None
    """The target's `fingerprint` when the caller read it. It must still have that one."""
    write: Callable[[Path], object] | None
    """Creates the new file or folder at the path that it is given. None removes a folder."""
    scratch_parent: Path
    """Where to put the temporary folder. It must be on the target's file system."""


def fingerprint(path: Path) -> str | None:
    """Return a digest of a file, a link or all of a folder's files, or None if nothing is there."""
    if not os.path.lexists(path):
        return None
    mode = path.lstat().st_mode
    if stat.S_ISDIR(mode):
        files = [(name, fingerprint(path / name)) for name in sorted(files_under(path))]
        return "folder:" + digest_of(json.dumps(files).encode())
    if stat.S_ISLNK(mode):
        return "link:" + os.readlink(path)
    return file_digest(path) if stat.S_ISREG(mode) else "special"


class _Step(NamedTuple):
    """One replacement, whose new content is at `new`, and whose old content is kept at `old`.

    A folder is moved to `old` when the step runs. A file is copied there beforehand, so that one
    rename replaces it and it is never missing.
    """

    target: Path
    new: Path
    old: Path
    before: str | None
    after: str | None

    @property
    def replaces_folder(self) -> bool:
        return self.before is not None and self.before.startswith("folder:")

    def has_run(self) -> bool:
        if os.path.lexists(self.new) or (self.after and not os.path.lexists(self.target)):
            return False
        if self.replaces_folder:
            return os.path.lexists(self.old)
        return self.before is None or fingerprint(self.target) != self.before

    def can_run(self) -> bool:
        is_half_run = self.replaces_folder and os.path.lexists(self.old)
        expected = None if is_half_run else self.before
        return (fingerprint(self.target), fingerprint(self.new)) == (expected, self.after)

    def run(self) -> None:
        if self.replaces_folder and not os.path.lexists(self.old):
            windows.rename(self.target, self.old)
        if self.after:
            windows.rename(self.new, self.target)

    def undo(self) -> None:
        """Put the old content back, unless the target or the old content has changed since."""
        if not self.old.parent.is_dir() or fingerprint(self.old) != self.before:
            return
        is_as_written = self.has_run() and fingerprint(self.target) == self.after
        if self.before and not self.replaces_folder:
            if is_as_written:
                windows.rename(self.old, self.target)
            return
        if is_as_written and self.after:
            windows.rename(self.target, self.new)
        if self.before and not os.path.lexists(self.target):
            windows.rename(self.old, self.target)


def replace_together(state: Path, replacements: Sequence[Replacement]) -> None:
    """Make all the replacements in order, or raise `Unreachable` and make none.

    `state` is the folder for the journal. The caller must hold its lock, and have called `recover`.
    """
    if not replacements:
        return
    parents = {item.scratch_parent for item in replacements}
    scratch = {parent: temporary_beside(parent / "scratch") for parent in parents}
    created = {
        path for parent in parents for path in (parent, *parent.parents) if not path.exists()
    }
    _write_record(state / _SCRATCH, temporary=sorted(scratch.values()), created=sorted(created))
    try:
        steps = [
            _stage(item, scratch[item.scratch_parent], number)
            for number, item in enumerate(replacements)
        ]
        if changed := next((step for step in steps if not step.can_run()), None):
            raise Unreachable(f"{changed.target} changed while Cartex was working. Try again.")
        _write_record(state / _JOURNAL, steps=steps)
        _run_or_undo(state, steps)
    except OSError as problem:
        outcome = "`cartex install` puts it right." if is_interrupted(state) else "Nothing changed."
        raise Unreachable(f"{describe_os_error(problem)} {outcome}") from None
    finally:
        with suppress(OSError):  # The next call of `recover` tries again.
            _clean_up(state)


def _stage(item: Replacement, scratch: Path, number: int) -> _Step:
    new, old = scratch / f"new-{number}", scratch / f"old-{number}"
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        if item.write:
            item.write(new)
        step = _Step(item.target, new, old, item.before, fingerprint(new))
        if item.before and not step.replaces_folder:
            shutil.copy2(item.target, old, follow_symlinks=False)
    except OSError as problem:
        reason = problem.strerror or problem
        raise Unreachable(f"Can't write {item.target}: {reason}. Nothing changed.") from None
    return step


def _run_or_undo(state: Path, steps: list[_Step]) -> None:
    try:
        for step in steps:
            if not step.has_run():
                step.run()
    except BaseException:  # This includes Ctrl-C.
        _undo(state, steps)
        raise
    with suppress(OSError):  # The change is complete, and `recover` would find nothing to do.
        (state / _JOURNAL).unlink()


def _undo(state: Path, steps: list[_Step]) -> list[Path]:
    """Undo the steps, and return the old folders that could not be put back. Those are kept."""
    for step in reversed(steps):
        step.undo()
    kept = [step.old for step in steps if step.replaces_folder and os.path.lexists(step.old)]
    if kept:
        record, in_use = _read_record(state / _SCRATCH), {str(path.parent) for path in kept}
        temporary = [path for path in record["temporary"] if path not in in_use]
        _write_record(state / _SCRATCH, temporary=temporary, created=record["created"])
    (state / _JOURNAL).unlink()
    return kept


def _clean_up(state: Path) -> None:
    """Delete the temporary folders, unless a journal still needs them."""
    if (state / _JOURNAL).exists() or not (state / _SCRATCH).exists():
        return
    record = _read_record(state / _SCRATCH)
    for path in record["temporary"]:
        windows.remove_tree(Path(path))
    for path in reversed(record["created"]):
        with suppress(OSError):  # A folder that the change has filled stays.
            os.rmdir(path)
    if not any(map(os.path.lexists, record["temporary"])):
        (state / _SCRATCH).unlink()


def is_interrupted(state: Path) -> bool:
    """Return whether a change was left with some of its steps still to do. This only reads."""
    return not all(step.has_run() for step in _read_steps(state))


def recover(state: Path) -> list[Finding]:
    """Finish an interrupted change, or undo it if its files have changed since. Say which."""
    findings = []
    if steps := _read_steps(state):
        if all(step.has_run() or step.can_run() for step in steps):
            _run_or_undo(state, steps)
            findings.append(info("install-interrupted", "An interrupted change was finished."))
        else:
            message = "An interrupted change was undone, because its files have changed since."
            findings.append(warning("install-interrupted", message))
            message = "This earlier copy of a skill was kept. Take what you need, then delete it."
            findings += [
                warning("install-interrupted", message, str(p)) for p in _undo(state, steps)
            ]
    _clean_up(state)
    return findings


def _read_steps(state: Path) -> list[_Step]:
    if not (state / _JOURNAL).exists():
        return []
    return [
        _Step(Path(target), Path(new), Path(old), before, after)
        for target, new, old, before, after in _read_record(state / _JOURNAL)["steps"]
    ]


def _write_record(path: Path, **content: object) -> None:
    # Python's own JSON is used because it can hold a path that is not valid Unicode.
    write_file(path, json.dumps({"schemaVersion": _FORMAT, **content}, default=str).encode())


def _read_record(path: Path) -> dict[str, Any]:
    with suppress(ValueError):
        record = json.loads(path.read_bytes())
        if isinstance(record, dict) and record.get("schemaVersion") == _FORMAT:
            return record
    raise Unreachable(
        f"{path} is damaged, or a later version wrote it. Delete it, then run `cartex install`."
    )
