"""Find out what projects hold, whoever put it there.

`tree` finds the lock files and skills folders under a folder, and `copies` says what one project
holds and whether it is as signed. `where` and `sbom` answer their commands from those. `adopt` locks
skills that Cartex didn't install: `candidates` finds the releases that they may be, and `origins`
reads what other installers recorded. `audit_sarif` writes an audit's result for CI. Only `adopt`
changes a project.
"""

__all__ = ["adopt", "audit_sarif", "candidates", "copies", "origins", "sbom", "tree", "where"]
