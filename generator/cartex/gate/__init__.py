"""The gate: the check on a pull request to a registry, which `cartex gate` runs.

It works out the registry as the merge and the publishing pipeline would leave it, shows each
difference from the base, and refuses what a pull request has no right to change.

Start with `check`, which lists the steps. To report a new kind of change, add it to `items`. To
refuse one, add it to `rules`. `summary` formats the result for a reviewer.
"""

__all__ = [
    "check",
    "checkout",
    "effects",
    "identity",
    "items",
    "policy",
    "pull_request",
    "rules",
    "state",
    "summary",
    "upstreams",
]
