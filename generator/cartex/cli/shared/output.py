"""Print results to standard output, and notices and errors to standard error.

Text from an artifact may hold control characters that a terminal would obey, so all text passes
through `printable`, which escapes them.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import click

from cartex.core.base.findings import Finding, Refused
from cartex.core.base.messages import printable

_LOGIN_IN_ADDRESS = re.compile(r"(\w://?)[^/\s:]*+:[^/\s]*@")
_SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_SEVERITY_LABELS = {"info": "note"}


def print_line(
    text: str = "", *, err: bool = False, colour: str | None = None, bold: bool = False
) -> None:
    """Print one line to standard output, or with `err` to standard error."""
    click.secho(printable(text), err=err, fg=colour, bold=bold or None)


def print_notice(text: str) -> None:
    """Print a notice to standard error, where it doesn't mix with the command's result."""
    print_line(text, err=True)


def complain(text: str) -> None:
    """Print an error message to standard error, without the password of any address that it quotes."""
    text = _LOGIN_IN_ADDRESS.sub(r"\1***@", text)
    click.echo(click.style("error: ", fg="red", bold=True) + printable(text), err=True)


def print_json(value: object) -> None:
    """Print `value` as one line of JSON. It is ASCII, so that no console encoding can damage it."""
    click.echo(json.dumps(value))


def print_verdict(ok: bool, subject: object, summary: str) -> None:
    """Print "ok" or "FAIL", then what was checked, and a summary of the result."""
    mark = click.style("ok  " if ok else "FAIL", fg="green" if ok else "red", bold=True)
    click.echo(f"{mark} {click.style(printable(str(subject)), bold=True)}: {printable(summary)}")


def show_findings(findings: Iterable[Finding], *, err: bool = False, indent: str = "") -> None:
    """Print each error, warning or note on a line of its own, with its code in brackets."""
    for finding in findings:
        label = click.style(
            _SEVERITY_LABELS.get(finding.severity, finding.severity),
            fg=_SEVERITY_COLOURS[finding.severity],
        )
        code = click.style(f"[{finding.code}]", dim=True)
        click.echo(f"{indent}{label}: {printable(str(finding))} {code}", err=err)


def show_fields(fields: dict[str, object]) -> None:
    """Print an indented line for each name and value, and leave out those whose value is empty."""
    for name, value in fields.items():
        if value:
            click.echo(f"  {click.style(name.ljust(10), dim=True)} {printable(str(value))}")


@contextmanager
def refusal_as_json(path: Path | str, as_json: bool) -> Iterator[None]:
    """With --json, print a `Refused` from the block as a JSON line. Raise it again either way."""
    try:
        yield
    except Refused as refusal:
        if as_json:
            print_json(
                {"path": str(path), "ok": False, "findings": list(map(asdict, refusal.findings))}
            )
        raise
