"""OCI registries: a client of the distribution API, and what Cartex stores through it (ACX 11)."""
