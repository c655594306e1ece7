"""Public keys and signature formats. This package checks signatures, but not who made them."""
