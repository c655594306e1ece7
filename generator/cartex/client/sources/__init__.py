"""Open Exchanges, and fetch verified artifacts from them."""
