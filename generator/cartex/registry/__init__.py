"""The source tree that an Exchange is built from: an ACX registry, and Cartex's files beside it."""
