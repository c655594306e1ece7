"""Build and check capsule bundles, whose format is `cartex.capsule/1`.

A capsule is context that one agent hands to another, in the OACS format. It names records, such as
memories and evidence, by their ids. A bundle is one signed JSON file that holds a capsule and those
records. This package works on data in memory.

Start with `model`, the file's schema, and `artifact`, which verifies and lints a bundle. `bundling`
collects the records for an existing capsule, and `assembly` builds a new capsule for a query.
`text_files` adds ordinary files to one, and `encrypted` defines how a bundle carries ciphertext.
"""

__all__ = ["artifact", "assembly", "bundling", "encrypted", "model", "text_files"]
