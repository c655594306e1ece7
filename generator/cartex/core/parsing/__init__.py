"""Readers of untrusted text, JSON, YAML and paths, which refuse bad input with a finding."""
