"""Find passwords, tokens and private keys in content before it is signed (ACX 7.5).

`scan` applies the patterns in `rules` and `assignments` to files and JSON. `values` and `words`
tell real secrets from placeholders and names. `acx_scan` is a second, stricter scan for workflows
and graphs.
"""

__all__ = ["acx_scan", "assignments", "rules", "scan", "values", "words"]
