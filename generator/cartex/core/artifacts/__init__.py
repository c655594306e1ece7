"""The five kinds of artifact, with a package for each, and what they have in common."""
