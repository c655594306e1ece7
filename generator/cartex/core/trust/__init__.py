"""Decide how far the signer of an intact artifact is trusted.

`registry` is the list of publishers' keys, and `key_files` reads the files that hold one.
`succession` passes trust and distrust on to the keys that succeed them. `policy` holds the list with
what the caller demands, and `labels` applies the policy to a signature. `context` bundles the policy
with the other inputs of a verification.
"""

from cartex.core.trust.labels import Trust

__all__ = ["Trust", "context", "key_files", "labels", "policy", "registry", "succession"]
