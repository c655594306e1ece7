"""The side of Cartex that uses an Exchange, the static site on which artifacts are published.

`sources` opens Exchanges and downloads verified artifacts from them. `install` builds on it to
write skills into projects, and to update and audit them. `inventory` finds out what projects hold,
whoever put it there.
"""

__all__ = ["install", "inventory", "sources"]
