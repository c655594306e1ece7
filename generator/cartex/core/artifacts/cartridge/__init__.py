"""Read, verify and lint cartridges, as sections 3 to 10 of the ACX specification define them.

A cartridge is a SQLite file that holds an agent's skills. Its ROM is the signed part. Its SAVE rows
are what an agent added later, and are not signed. This package works on bytes in memory, and
`cartex.author` writes cartridges.

Reading goes through these modules in order: `database` opens the file safely, `archive` reads the
files stored in it, `rom` computes the digest of the signed part, `signature` checks the signature,
and `file` and `artifact` offer the result as one object. `lint`, `scan`, `facts` and `contents`
review it. The other modules each define one part of the format.
"""

__all__ = [
    "agent_card",
    "archive",
    "artifact",
    "attestations",
    "contents",
    "database",
    "facts",
    "file",
    "frontmatter",
    "harness",
    "inflation",
    "learned",
    "lint",
    "manifest",
    "origin",
    "package",
    "plugin",
    "plugin_facts",
    "policy_summary",
    "records",
    "rom",
    "scan",
    "signature",
    "skills",
]
