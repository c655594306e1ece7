"""Republish the skills and plugins of other people's git repositories, which are called upstreams.

`listing` reads the operator's list. `sync` fetches each repository, has `members` find what is in
it, and has `packing` make an unsigned cartridge of each that changed, with the licence that
applies to it. `synced` keeps those cartridges in the registry, and `ids` names them. They are
sources like any other, so a build needs neither the network nor the upstream's credentials.
`edits` spares a sync the folders that a commit didn't touch.
"""

__all__ = ["edits", "ids", "listing", "members", "packing", "sync", "synced"]
