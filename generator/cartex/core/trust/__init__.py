"""Decide how far the signer of an intact artifact is trusted.

`registry` reads the file that lists publishers' keys. `policy` holds that list with what the caller
demands, and `labels` applies the policy to a signature. `context` bundles the policy with the other
inputs of a verification.
"""

from cartex.core.trust.labels import Trust

__all__ = ["Trust", "context", "labels", "policy", "registry"]
