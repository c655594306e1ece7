"""Capsule bundles, `cartex.capsule/1`: an OACS capsule and the records it names, signed."""
