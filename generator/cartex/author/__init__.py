"""Make and sign artifacts. This package reads a publisher's files and writes to disk, offline.

Start with `pack`, which turns a folder into a signed cartridge (a SQLite file of skills, in the ACX
format). It lists the folder with `tree` and `checkout`, finds the skills with `discover`, and reads
`settings` and `agent_package`. Then `assemble` builds the cartridge with `conform`,
`required_parts` and `cartridge_file`. `plugins` finds and stores plugins, and `collection` lists a
repository's skills and plugins under the ids that `naming` makes distinct. `licenses` finds the
licence that applies to each.

`sign` signs an artifact of any kind, and `bundle` signs a capsule. `keys` makes and loads private
keys, with `key_formats`. `unsigned_rows`, `rewrite` and `strip` change the parts of a cartridge
that are not signed. `scaffold` writes a first draft, and `issuer` issues and revokes level
credentials. `handover` encrypts a bundle to its recipients and opens one, with `encryption`.
"""

__all__ = [
    "agent_package",
    "assemble",
    "bundle",
    "cartridge_file",
    "checkout",
    "collection",
    "conform",
    "discover",
    "encryption",
    "handover",
    "issuer",
    "key_formats",
    "keys",
    "licenses",
    "naming",
    "pack",
    "plugins",
    "required_parts",
    "rewrite",
    "scaffold",
    "settings",
    "sign",
    "strip",
    "tree",
    "unsigned_rows",
]
