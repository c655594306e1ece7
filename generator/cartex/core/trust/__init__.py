"""Decide how far a signer is trusted."""

from cartex.core.trust.labels import Trust as Trust
