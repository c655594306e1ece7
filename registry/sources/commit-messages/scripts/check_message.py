#!/usr/bin/env python3
"""Check the form of a commit message. Usage: check_message.py [FILE], or standard input."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

WIDTH = 72
GENERATED = ("Merge ", 'Revert "', "fixup! ", "squash! ", "amend! ")
PREFIX = re.compile(r"^[\w./-]+(\([^)]*\))?!?: ")
NOT_AN_ORDER = re.compile(r"(add|fix|updat|remov|chang|renam|mov|refactor)(e?s|ed|ing)\b", re.I)
VAGUE = {"wip", "fix", "fixes", "update", "changes", "cleanup", "misc", "fix bug"}
# Indented text, trailers and lines with a URL read worse when wrapped.
UNWRAPPED = re.compile(r"^\s|^\w+(-\w+)+: |://")


def faults(message: str) -> Iterator[str]:
    # `git commit --verbose` appends the diff under a scissors line.
    message = re.split(r"(?m)^# -+ >8 -+$", message)[0]
    kept = "\n".join(line for line in message.splitlines() if not line.startswith("#"))
    if not kept.strip():
        yield "The message is empty."
        return
    subject, *body = kept.strip().splitlines()
    if subject.startswith(GENERATED):
        return
    summary = PREFIX.sub("", subject)
    if len(subject) > WIDTH:
        yield f"The subject has {len(subject)} characters; the limit is {WIDTH}."
    if subject.endswith("."):
        yield "Drop the full stop from the subject."
    if summary.lower().rstrip(".") in VAGUE:
        yield "Say what the commit changes."
    elif verb := NOT_AN_ORDER.match(summary):
        yield f"Write {verb[0]!r} in the imperative."
    if body and body[0].strip():
        yield "Leave a blank line after the subject."
    for line in body:
        if len(line) > WIDTH and not UNWRAPPED.search(line):
            yield f"Wrap at {WIDTH} columns: {line[:40]}..."


def main() -> int:
    try:
        data = Path(sys.argv[1]).read_bytes() if sys.argv[1:] else sys.stdin.buffer.read()
    except OSError as error:
        print(error, file=sys.stderr)
        return 2
    found = list(faults(data.decode(errors="replace")))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
