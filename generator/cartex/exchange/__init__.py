"""The build: from a registry to a signed, static Exchange."""
