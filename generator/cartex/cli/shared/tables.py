"""Print titled tables to standard output: wrapped on a terminal, and one row a line elsewhere."""

import sys
from collections.abc import Iterable

from cartex.cli.shared.output import print_line
from cartex.core.artifacts.description import Section
from cartex.core.base.messages import printable

_MAX_PADDED_WIDTH = 72


def show_sections(sections: Iterable[Section]) -> None:
    """Print each section's title, note and table. A table of fields and values has no header."""
    for section in sections:
        print_line()
        print_line(section.title, bold=True)
        if section.note:
            print_line(f"  {section.note}")
        rows = [[printable(" ".join(cell.split())) for cell in row] for row in section.rows]
        header = [] if section.columns == ("Field", "Value") else list(section.columns)
        if sys.stdout.isatty():
            _print_wrapped(header, rows)
        else:
            _print_unwrapped(header, rows)


def _print_unwrapped(header: list[str], rows: list[list[str]]) -> None:
    """Print each row as one line, so that output sent to a pipe or a log can be searched."""
    lines = [header, *rows] if header else rows
    widths = [min(_MAX_PADDED_WIDTH, max(map(len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print_line("  " + "  ".join(cells).rstrip())


def _print_wrapped(header: list[str], rows: list[list[str]]) -> None:
    """Print a table whose cells wrap to fit the terminal's width."""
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
