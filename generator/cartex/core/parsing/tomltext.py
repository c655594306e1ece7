"""Parse the TOML that people write by hand, with advice on common mistakes. It does no I/O."""

import re
import tomllib
from typing import Any

from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.parsing.nesting import toml_depth, value_depth
from cartex.core.parsing.text import decode

_ADVICE_BY_PREFIX = {
    ("```",): " Remove the Markdown fence around it.",
    ("\xa0",): " There is a no-break space here. Replace it with an ordinary space.",
    ("\r",): " Save it with LF or CRLF line ends.",
    ("“", "„", "‘"): " Use plain quotes, not curly ones.",
}


def parse(data: bytes, limits: Limits = LIMITS) -> dict[str, Any]:
    """Return a TOML file's values. Raise `Refused` if it is invalid or too deep."""
    text = decode(data, may_be_empty=True)
    limits.enforce("document_depth", toml_depth(text, limits.document_depth), "The nesting")
    try:
        values = tomllib.loads(text)
    except ValueError as problem:
        message = f"Not valid TOML: {problem}.{_advice(text, str(problem))}"
        raise Refused(error("toml-invalid", message)) from None
    limits.enforce("document_depth", value_depth(values), "The nesting")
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
