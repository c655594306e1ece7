"""Put releases in a registry. This is the work of `cartex add`.

Start with `add`. `sources` finds the sources and packs each in memory, with `plugin_sources` for
plugins. `batch` does that on every core, and skips those that `unchanged` recognises. `adder` then
decides what becomes of each source, takes its version from `series`, and writes the release if it
passes `release_checks`.

`resign` releases again what a revoked key signed, and `commit` commits the new files to git.
"""

__all__ = [
    "add",
    "adder",
    "batch",
    "commit",
    "plugin_sources",
    "release_checks",
    "resign",
    "series",
    "sources",
    "unchanged",
]
