"""A built Exchange as its readers see it: a signed root over a Merkle tree of every file."""
