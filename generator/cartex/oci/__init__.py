"""Push an Exchange to an OCI registry (a server for container images), and pull it back.

An Exchange is the signed static site that `cartex build` makes. Each of its artifacts is stored as
one OCI image, as section 11 of the ACX specification describes, and the whole Exchange as one more.
Signatures are attached as referrers, which are manifests that name another manifest as their
subject.

Start with `push` and `pull`. `client` makes the HTTP requests, and `layout` writes the same images
to a local folder.
"""

__all__ = [
    "archive",
    "archive_index",
    "auth",
    "client",
    "credentials",
    "exchange_images",
    "failures",
    "journal",
    "layout",
    "manifests",
    "pull",
    "push",
    "rate_limits",
    "reference",
    "remote_files",
    "replies",
    "writer",
]
