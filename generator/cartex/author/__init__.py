"""Making artifacts: keys, packing and signing."""
