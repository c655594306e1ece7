"""Read and change a registry, the operator's folder from which an Exchange is built.

A registry holds signed releases, accepted keys and settings, and is usually kept in git. An
Exchange is the static site that publishes it. The folder is a valid registry of ACX, the
specification that Cartex follows, and what ACX's files can't hold is in Cartex's files beside them.

Start with `layout`, which opens the folder. Only `proofs` and `upstreams` contact a server.

- Setting up: `create` makes the folder, and `pipelines` its CI files.
- Releases: `adding` puts them in, and `upstreams` gets their sources from git repositories.
  `admission` says which artifacts may be kept.
- Status: `status` changes it, `ledger` stores it, and `takedowns` remembers what was taken down.
- Keys: `keyring` holds the accepted keys, and `proofs` checks a publisher's name. `revocation`
  revokes a key, and `revoked_releases` finds what it signed.
- Other content: `levels` and `attach` handle level credentials, and `templates` reads templates.
- Checking: `release_summary` reads one release, with `policy_inputs` for the part that a policy
  judges. `survey` checks the whole registry, and `policy_standing` says how a release passes its
  policy. `oci_names` gives a release's tag in an OCI repository.
"""

__all__ = [
    "adding",
    "admission",
    "attach",
    "create",
    "keyring",
    "layout",
    "ledger",
    "levels",
    "oci_names",
    "pipelines",
    "policy_inputs",
    "policy_standing",
    "proofs",
    "release_summary",
    "revocation",
    "revoked_releases",
    "status",
    "survey",
    "takedowns",
    "templates",
    "upstreams",
]
