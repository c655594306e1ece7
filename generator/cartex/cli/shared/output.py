"""Printing. Strangers' text passes through `printable`, so it can't steer the terminal."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import click

from cartex.core.base.findings import Finding, Refused
from cartex.core.base.messages import printable

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_LABELS = {"info": "note"}


def print_line(
    text: str = "", *, err: bool = False, colour: str | None = None, bold: bool = False
) -> None:
    click.secho(printable(text), err=err, fg=colour, bold=bold or None)


def print_notice(text: str) -> None:
    """Progress and notices, which go to standard error."""
    print_line(text, err=True)


def complain(text: str) -> None:
    click.echo(click.style("error: ", fg="red", bold=True) + printable(text), err=True)


def print_json(value: object) -> None:
    """One JSON line. It is ASCII, so that no console encoding can damage it."""
    click.echo(json.dumps(value))


def print_verdict(ok: bool, subject: object, summary: str) -> None:
    mark = click.style("ok  " if ok else "FAIL", fg="green" if ok else "red", bold=True)
    click.echo(f"{mark} {click.style(printable(str(subject)), bold=True)}: {printable(summary)}")


def show_findings(findings: Iterable[Finding], *, err: bool = False, indent: str = "") -> None:
    for finding in findings:
        label = click.style(
            _LABELS.get(finding.severity, finding.severity), fg=_COLOURS[finding.severity]
        )
        code = click.style(f"[{finding.code}]", dim=True)
        click.echo(f"{indent}{label}: {printable(str(finding))} {code}", err=err)


def show_fields(fields: dict[str, object]) -> None:
    for name, value in fields.items():
        if value:
            click.echo(f"  {click.style(name.ljust(10), dim=True)} {printable(str(value))}")


@contextmanager
def refusal_as_json(path: Path, as_json: bool) -> Iterator[None]:
    """With --json, a refusal is a line of output too."""
    try:
        yield
    except Refused as refusal:
        if as_json:
            print_json(
                {"path": str(path), "ok": False, "findings": list(map(asdict, refusal.findings))}
            )
        raise
