"""Open Exchanges, and fetch verified artifacts from them.

An Exchange is a signed static site of artifacts. A source is an Exchange whose key this device has
pinned, that is, remembered. Each of these modules builds on the ones before it:

- `locations` reads raw files from a folder, a web server or an OCI registry.
- `exchange` checks those files against the Exchange's signed root.
- `pinning` checks the root against the pin, which `device` stores.
- `obtain` finds a release by name with `resolve`, checks its key, and stores it in `cache`.

`download` and `mirror` do the work of `cartex get` and `cartex mirror`.
"""

__all__ = [
    "cache",
    "device",
    "download",
    "exchange",
    "locations",
    "mirror",
    "obtain",
    "pinning",
    "resolve",
]
