"""Tell a reviewer what an artifact holds, beyond whether its signature is valid.

`inspect` describes an artifact, with the network hosts, commands and hidden text that `facts`
finds. `lint` decides whether it is fit to publish, and runs the scan in `secrets`. Both read files
through `readings`. `diff` compares two versions, with the patches that `line_diff` makes.
`diagrams` draws SVG, `sarif` writes results for CI systems, and `finding_sarif` makes such results
from findings. `drafts` serves the editor in the browser, with `draft_outline` for edits on the
diagram and `draft_text` to write them back.
"""

__all__ = [
    "diagrams",
    "diff",
    "draft_outline",
    "draft_text",
    "drafts",
    "facts",
    "file_view",
    "finding_sarif",
    "folder",
    "inspect",
    "line_diff",
    "lint",
    "readings",
    "sarif",
    "secrets",
]
