"""The small types and helpers that all the rest of Cartex uses.

`findings` defines how a problem is reported, `messages` helps to word it, and `limits` caps the
size of input. `kinds`, `names`, `coordinates`, `specs` and `versions` say how artifacts are named.
The other modules are general helpers for digests, times, graphs and token counts.
"""

__all__ = [
    "coordinates",
    "digests",
    "digraph",
    "findings",
    "kinds",
    "limits",
    "messages",
    "names",
    "specs",
    "timestamps",
    "tokens",
    "versions",
]
