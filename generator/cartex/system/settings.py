"""Settings files that people write."""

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

_MENDS = {
    ("```",): " Remove the Markdown fence around it.",
    ("\xa0",): " A no-break space stands where a plain one belongs. Type it again.",
    ("\r",): " Save it with LF or CRLF line ends.",
    ("“", "„", "‘"): " Use plain quotes, not curly ones.",
}


def refuse_misnamed(path: Path) -> None:
    """An optional file under nearly its name would be read on some systems only, or on none."""
    with suppress(OSError):
        names = os.listdir(path.parent)
        for name in () if path.name in names else names:
            if name.lower().removesuffix(".txt") == path.name.lower():
                message = f"Cartex reads it only under the name {path.name}. Rename it."
                raise Refused(error("file-misnamed", message, str(path.with_name(name))))


def read_toml(path: Path) -> dict[str, Any]:
    with located(path):
        text = decode(read_input(path), may_be_empty=True)
        LIMITS.enforce("document_depth", toml_depth(text, LIMITS.document_depth), "The nesting")
        try:
            values = tomllib.loads(text)
        except ValueError as problem:
            message = f"Not valid TOML: {problem}.{_mend(text, str(problem))}"
            raise Refused(error("toml-invalid", message)) from None
        LIMITS.enforce("document_depth", value_depth(values), "The nesting")
    return values


def _mend(text: str, problem: str) -> str:
    place = re.search(r"at line (\d+), column (\d+)", problem)
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :] if place else ""
    return next((mend for signs, mend in _MENDS.items() if found.startswith(signs)), "")
