"""Lexical retrieval: one engine for an Exchange's index and for the inside of an artifact."""
