"""Read and change a registry, the operator's folder from which an Exchange is built.

A registry holds signed releases, accepted keys and settings, and is usually kept in git. An
Exchange is the static site that publishes it. The folder is a valid registry of ACX, the
specification that Cartex follows, and what ACX's files can't hold is in Cartex's files beside them.

Start with `layout`, which opens the folder. `create` makes one, `add` puts releases in it, and
`status` withdraws them. `keyring` holds the accepted keys. Only `proofs` contacts a server.
"""

__all__ = [
    "add",
    "adder",
    "admission",
    "attach",
    "batch",
    "commit",
    "create",
    "keyring",
    "layout",
    "ledger",
    "levels",
    "oci_names",
    "pipelines",
    "plugin_sources",
    "policy_inputs",
    "policy_standing",
    "proofs",
    "release_checks",
    "release_summary",
    "resign",
    "revocation",
    "revoked_releases",
    "series",
    "sources",
    "status",
    "survey",
    "takedowns",
    "templates",
    "unchanged",
    "upstreams",
]
