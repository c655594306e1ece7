"""Name the git setting that may explain why a checkout differs from what was installed.

An answer here only adds to a message, or makes a check stricter: git's word never passes a file.
This module runs git commands that only read. Without git or a repository, they find nothing.
"""

import os
import subprocess
from pathlib import Path

from cartex.core.base.findings import Finding, Unreachable, warning
from cartex.system.git import work_tree_variables

_REWRITING_ATTRIBUTES = ("filter", "ident", "working-tree-encoding")
_LONGEST_LINK_BYTES = 1024


def _ask_git(folder: Path, *arguments: str, names: list[str] | None = None) -> list[str]:
    """Return the NUL-terminated fields that git prints when it is given `names` as its input."""
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    given = b"".join(os.fsencode(f"./{name}") + b"\0" for name in names or ())
    try:
        environment = os.environ | work_tree_variables(folder)
        output = subprocess.run(
            command, cwd=folder, env=environment, input=given, capture_output=True
        ).stdout
    except (OSError, Unreachable):
        return []
    return [field.removeprefix("./") for field in os.fsdecode(output).split("\0")[:-1]]


def tracked_files(folder: Path, pattern: str = ".") -> set[str]:
    """Return the paths in `folder` that git tracks, and that may therefore be anyone's work."""
    return set(_ask_git(folder, "ls-files", "-z", "--", pattern))


def why_rewritten(folder: Path, names: list[str]) -> dict[str, str]:
    """Return a sentence for each of the files whose content git is set to rewrite."""
    if not names:
        return {}
    fields = _ask_git(folder, "check-attr", "-z", "--stdin", *_REWRITING_ATTRIBUTES, names=names)
    return {
        name: f"Git may have done that: .gitattributes gives it `{attribute}`."
        for name, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        if value not in ("unspecified", "unset")
    }


def why_missing(folder: Path, names: list[str]) -> dict[str, str]:
    """Return a sentence for each of the files that git ignores, and so left out of a commit."""
    if not names:
        return {}
    fields = _ask_git(folder, "check-ignore", "-z", "--stdin", "--verbose", names=names)
    return {
        name: f"Git ignores it, by `{rule}` in {source}. Installing it again restores it."
        for source, rule, name in zip(fields[::4], fields[2::4], fields[3::4], strict=True)
        if not rule.startswith("!")
    }


def link_as_text_warnings(path: Path) -> list[Finding]:
    """Return a warning if `path`, or a folder above it, is a link that git wrote as a text file.

    Such a file holds nothing but the path that the link leads to.
    """
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if not nearest.is_file() or not 0 < nearest.stat().st_size <= _LONGEST_LINK_BYTES:
        return []
    target = nearest.read_bytes()
    if b"\n" in target or not os.path.lexists(nearest.parent / os.fsdecode(target)):
        return []
    message = (
        "It is a link that git wrote as text, so nothing can follow it. "
        "Run `git config core.symlinks true`, delete the file, and check it out again."
    )
    return [warning("checkout-converted", message, str(nearest))]
