"""Find passwords, tokens and private keys in content before it is signed (ACX 7.5).

`scan` applies the patterns in `rules` to files and JSON, and `words` helps those rules to tell
names from random strings. `acx_scan` is a second, stricter scan for workflows and graphs.
"""

__all__ = ["acx_scan", "rules", "scan", "words"]
