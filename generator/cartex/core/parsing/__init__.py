"""Parsers for untrusted input. They refuse bad input with a finding that says how to fix it.

`text` turns bytes into text, and `jsontext`, `yamltext` and `tomltext` give plain values, with
`nesting` to measure depth first. `models` checks those values against pydantic models, and
`model_errors` words the failures. `paths` checks file names. Nothing here opens a file.
"""

__all__ = [
    "jsontext",
    "model_errors",
    "models",
    "nesting",
    "paths",
    "reversible_text",
    "spdx",
    "text",
    "tomltext",
    "yamltext",
]
