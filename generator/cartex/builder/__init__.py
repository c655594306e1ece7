"""Build a signed, static Exchange from a registry."""
