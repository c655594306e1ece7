"""TOML files that people edit."""

import tomllib
from pathlib import Path
from typing import Any

from cartex.core.findings import Refused, error
from cartex.core.text import decode
from cartex.system.files import located, read_input


def read_toml(path: Path) -> dict[str, Any]:
    with located(path):
        try:
            data = read_input(path)
            return tomllib.loads(decode(data)) if data.strip() else {}
        except (ValueError, RecursionError) as problem:
            raise Refused(error("toml-invalid", f"Not valid TOML: {problem}.")) from None
