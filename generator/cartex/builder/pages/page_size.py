"""Keep a release's page within a fixed multiple of the release's own size.

A few bytes of source can stand for much HTML: a long path repeated in every row of a table, or an
arrow that crosses every row of a diagram. The finished page is therefore measured, and its largest
parts are left out until it fits. This module does no I/O.
"""

from collections.abc import Callable

BASE_BYTES = 100_000
"""What any page may take, for the header, the sidebar and the names of other releases."""
SOURCE_MULTIPLE = 16

OPTIONAL_PARTS = (
    *("diagram", "verdicts", "facts", "changes", "skills", "levels", "candidates", "details"),
    *("files", "versions", "relations"),
)
"""The parts of `artifact.html` that can be left out. The page shows these names in a notice."""


def render_within_limit(render: Callable[[list[str]], bytes], source_bytes: int) -> bytes:
    """Return the page that `render` gives, with as few parts left out as the limit allows.

    `render` is given the names of the parts to leave out.
    """
    left_out: list[str] = []
    page = render(left_out)
    while len(page) > BASE_BYTES + SOURCE_MULTIPLE * source_bytes:
        remaining = [part for part in OPTIONAL_PARTS if part not in left_out]
        if not remaining:  # Only the operator's own settings can make the rest this large.
            break
        left_out.append(min(remaining, key=lambda part: len(render([*left_out, part]))))
        page = render(left_out)
    return page
