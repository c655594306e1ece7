"""Decide whether content is allowed here, by the rules in `cartex-policy.toml` files.

`model` parses one such file, and `subject` describes the content that is judged. `evaluator` applies
every file to a subject: `rules` finds what it breaks, and `matching` compares names with the allow
lists. This is a separate question from whether the content is intact and who signed it, which
`cartex.core.verify` answers first. `trial` adds a policy's findings to an inspection, and
`cartex.system.policies` finds the files on a device.
"""

__all__ = ["evaluator", "matching", "model", "rules", "subject", "trial"]
