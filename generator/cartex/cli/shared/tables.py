"""Sections as tables in the terminal."""

import sys
from collections.abc import Iterable

from cartex.cli.shared.output import print_line
from cartex.core.artifacts.description import Section
from cartex.core.base.messages import printable


def show_sections(sections: Iterable[Section]) -> None:
    for section in sections:
        print_line()
        print_line(section.title, bold=True)
        if section.note:
            print_line(f"  {section.note}")
        rows = [[printable(" ".join(cell.split())) for cell in row] for row in section.rows]
        header = [] if section.columns == ("Field", "Value") else list(section.columns)
        (_wrapped if sys.stdout.isatty() else _plain)(header, rows)


def _plain(header: list[str], rows: list[list[str]]) -> None:
    """For pipes and logs: a row is always one line, so it can be searched."""
    lines = [header, *rows] if header else rows
    widths = [min(72, max(map(len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        print_line(
            "  "
            + "  ".join(
                cell.ljust(width) for cell, width in zip(line, widths, strict=True)
            ).rstrip()
        )


def _wrapped(header: list[str], rows: list[list[str]]) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=bool(header), header_style="dim", pad_edge=False)
    for title in header or [""] * len(rows[0]):
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(Padding(table, (0, 0, 0, 2), expand=False))
