"""Read and verify an Exchange, the static site that `cartex build` publishes.

`root` reads its one signed file, `exchange.json`. That holds the digest of the manifest (`merkle`),
which in turn holds the digest of every other file, such as the list of releases (`catalog`) and
their signers' keys (`publishers`). `verification` checks a whole Exchange, and `anchor` checks a
new root against the last one that a client saw. The caller supplies the function that fetches a
file.
"""

__all__ = ["anchor", "catalog", "merkle", "publishers", "root", "verification"]
