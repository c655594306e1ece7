"""Read and verify an Exchange, the static site that `cartex build` publishes.

`root` reads its one signed file, `exchange.json`. That holds the digest of the manifest (`merkle`),
which in turn holds the digest of every other file, such as the list of releases (`catalog`) and
their signers' keys (`publishers`). `build` reads those two, and `verification` checks a whole
Exchange. The caller supplies the function that fetches a file.

`trust_state` holds all that a device trusts. It keeps a `history` of each Exchange, whose `anchor`
checks a new root against the last one seen. `objections` words its refusals.
"""

__all__ = [
    "anchor",
    "build",
    "catalog",
    "history",
    "merkle",
    "objections",
    "publishers",
    "root",
    "trust_state",
    "verification",
]
