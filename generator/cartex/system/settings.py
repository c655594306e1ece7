"""Read the TOML settings files that people write by hand, with advice on common mistakes.

This module reads the file that it is given and lists that file's folder. It writes nothing.
"""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import LIMITS
from cartex.core.parsing.nesting import toml_depth, value_depth
from cartex.core.parsing.text import decode
from cartex.system.files import located, read_input

_ADVICE_BY_PREFIX = {
    ("```",): " Remove the Markdown fence around it.",
    ("\xa0",): " There is a no-break space here. Replace it with an ordinary space.",
    ("\r",): " Save it with LF or CRLF line ends.",
    ("“", "„", "‘"): " Use plain quotes, not curly ones.",
}


def refuse_misnamed(path: Path) -> None:
    """Raise `Refused` if the optional file `path` is absent but a near miss of its name exists.

    A near miss differs in letter case or has `.txt` added. Such a file would be read only on
    case-insensitive systems, or be silently ignored.
    """
    with suppress(OSError):
        names = os.listdir(path.parent)
        if path.name in names:
            return
        for name in names:
            if name.lower().removesuffix(".txt") == path.name.lower():
                message = f"Cartex reads it only under the name {path.name}. Rename it."
                raise Refused(error("file-misnamed", message, str(path.with_name(name))))


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's values. Raise `Refused` if it is invalid, too large or too deep."""
    with located(path):
        text = decode(read_input(path), may_be_empty=True)
        LIMITS.enforce("document_depth", toml_depth(text, LIMITS.document_depth), "The nesting")
        try:
            values = tomllib.loads(text)
        except ValueError as problem:
            message = f"Not valid TOML: {problem}.{_advice(text, str(problem))}"
            raise Refused(error("toml-invalid", message)) from None
        LIMITS.enforce("document_depth", value_depth(values), "The nesting")
    return values


def _advice(text: str, problem: str) -> str:
    """Return advice for the text at the position that the parser's error names, if there is any."""
    position = re.search(r"at line (\d+), column (\d+)", problem)
    if not position:
        return ""
    line, column = int(position[1]), int(position[2])
    rest_of_line = text.split("\n")[line - 1][column - 1 :]
    for prefixes, advice in _ADVICE_BY_PREFIX.items():
        if rest_of_line.startswith(prefixes):
            return advice
    return ""
