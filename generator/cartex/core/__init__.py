"""The code that parses, verifies and describes artifacts. It takes bytes and returns results.

Nothing in this package touches a file, the network, the clock or the environment. The caller passes
the time, the trust policy and an Ed25519 implementation in a `Context`. So the same code gives the
same answer on the command line and in the browser, where it runs under Pyodide.

`verify` is the place to start, and `reports` defines its results. It builds on `base`, `parsing`,
`signing` and `trust`, and reads each kind of file through `artifacts`. The other packages are:

- `review`, which inspects, lints and compares artifacts;
- `policy`, which decides whether content is allowed here;
- `exchange`, which reads and verifies a published static site;
- `search`, which builds and queries that site's search index;
- `level`, for a verifier's signed rating of a cartridge;
- `oacs`, for the records that a context capsule is made of.
"""

__all__ = [
    "artifacts",
    "base",
    "exchange",
    "level",
    "oacs",
    "parsing",
    "policy",
    "reports",
    "review",
    "search",
    "signing",
    "trust",
    "verify",
]
