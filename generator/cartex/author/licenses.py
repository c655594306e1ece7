"""Find the licence files that apply to a folder of a repository, and name the licence in them.

This module reads those files, and writes nothing. It knows the common licences by phrases from
their texts, and doesn't notice an added clause, so the text itself always travels too.
"""

import re
from pathlib import PurePosixPath

from cartex.author.tree import SourceTree
from cartex.core.parsing.text import decode_any

_FILE_NAME = re.compile(
    r"(?!.*\.(py|js|ts|sh|json|ya?ml)$)((un)?licen[cs]e|copying|notice)([-._].*)?", re.I
)
_BSD = "redistribution and use in source and binary forms"
_CREATIVE_COMMONS = {
    "CC-BY-4.0": "attribution",
    "CC-BY-SA-4.0": "attribution sharealike",
    "CC-BY-NC-4.0": "attribution noncommercial",
    "CC-BY-NC-SA-4.0": "attribution noncommercial sharealike",
}
_PHRASES = {
    "Apache-2.0": ("apache license version 2 0",),
    "MIT": (
        "permission is hereby granted free of charge to any person obtaining a copy",
        "the above copyright notice and this permission notice shall be included",
    ),
    "ISC": ("distribute this software for any purpose with or without fee", "provided that"),
    "BSD-4-Clause": (_BSD, "all advertising materials"),
    "BSD-3-Clause": (_BSD, "endorse or promote"),
    "BSD-2-Clause": (_BSD,),
    "MPL-2.0": ("mozilla public license version 2 0",),
    "AGPL-3.0-only": ("gnu affero general public license version 3 19 november 2007",),
    "LGPL-3.0-only": ("gnu lesser general public license version 3 29 june 2007",),
    "LGPL-2.1-only": ("gnu lesser general public license version 2 1 february 1999",),
    "GPL-3.0-only": ("gnu general public license version 3 29 june 2007",),
    "GPL-2.0-only": ("gnu general public license version 2 june 1991",),
    "Unlicense": ("this is free and unencumbered software released into the public domain",),
    "CC0-1.0": ("cc0 1 0 universal",),
    **{
        name: (f"creative commons {terms} 4 0 international",)
        for name, terms in _CREATIVE_COMMONS.items()
    },
}
"""The phrases that a licence's text has all of, in lower case and without punctuation."""


class LicenseFiles:
    """The licence and notice files of one repository."""

    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree
        self._by_folder: dict[str, list[str]] = {}
        for path in tree.files:
            folder, _, name = path.rpartition("/")
            if is_license_name(name):
                self._by_folder.setdefault(folder or ".", []).append(path)

    def nearest(self, folder: str) -> list[str]:
        """Return the paths of those in `folder`, or else in the nearest folder above it."""
        for candidate in (folder, *map(str, PurePosixPath(folder).parents)):
            paths = self._by_folder.get(candidate, [])
            if not all(map(_is_notice, paths)):
                return paths
        return []

    def license_of(self, folder: str, declared: str | None) -> str | None:
        """Return the folder's licence, as an SPDX expression if that can be told.

        What the author declared wins, unless it only refers to a licence file. Several files are
        all taken to apply, which is the careful reading.
        """
        paths = [path for path in self.nearest(folder) if not _is_notice(path)]
        names = [PurePosixPath(path).name for path in paths]
        if not paths or (declared and not any(name in declared for name in names)):
            return declared
        known = [identify(decode_any(self._tree.files[path].read())) for path in paths]
        if all(known):
            return " AND ".join(sorted(set(filter(None, known))))
        return declared or f"See {', '.join(names)}"


def is_license_name(name: str) -> bool:
    """Return whether a file of this name holds a licence, or a notice that goes with one."""
    return _FILE_NAME.fullmatch(name) is not None


def _is_notice(path: str) -> bool:
    return PurePosixPath(path).name.lower().startswith("notice")


def identify(text: str) -> str | None:
    """Return the SPDX id of the licence in a file's text, or None unless it is one known licence."""
    words = " ".join(re.findall(r"[a-z0-9]+", text.lower()))
    found = [name for name, phrases in _PHRASES.items() if all(each in words for each in phrases)]
    # A BSD licence also has the phrases of the shorter ones, which come after it in the table.
    is_one = len(found) == 1 or (found and all(name.startswith("BSD") for name in found))
    return found[0] if is_one and "commons clause" not in words else None
