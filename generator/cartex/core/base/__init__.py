"""The basic types that the rest of the core uses: findings, limits, names, times and digests."""
