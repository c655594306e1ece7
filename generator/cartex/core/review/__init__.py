"""Tell a reviewer what an artifact holds, beyond whether its signature is valid.

`inspect` describes an artifact, with the network hosts, commands and hidden text that `facts`
finds. `lint` decides whether it is fit to publish, and runs the scan in `secrets`. `diff` compares
two versions, `diagrams` draws SVG, and `drafts` serves the editor in the browser.
"""

__all__ = ["diagrams", "diff", "drafts", "facts", "inspect", "lint", "secrets"]
