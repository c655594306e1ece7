"""Open Exchanges, and fetch verified artifacts from them.

An Exchange is a signed static site of artifacts. A source is an Exchange whose key this device has
pinned, that is, remembered. Each of these modules builds on the ones before it:

- `locations` reads raw files from a folder, a web server or an OCI registry.
- `device` stores all that this device trusts, and `learning` adds to it what a build says.
- `exchange` checks the files against the Exchange's signed root.
- `pinning` checks the root against what the device remembers.
- `obtain` finds a release by name with `resolve`, checks it against what the device remembers, and
  stores it in `cache`.

`download` does the work of `cartex get`, `pull` that of `cartex pull`, and `mirror` and
`mirror_update` that of `cartex mirror`.
"""

__all__ = [
    "cache",
    "device",
    "download",
    "exchange",
    "learning",
    "locations",
    "mirror",
    "mirror_update",
    "obtain",
    "pinning",
    "pull",
    "resolve",
]
