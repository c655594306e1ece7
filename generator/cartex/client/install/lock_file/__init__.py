"""Read `cartex.lock`, which lists the releases that a project has installed.

`lock` defines and parses the format, and `lock_location` finds the file. `lock_paths` writes the
folders in it so that they hold on any machine. `locked` gets the cartridge that an entry pins.
"""

__all__ = ["lock", "lock_location", "lock_paths", "locked"]
