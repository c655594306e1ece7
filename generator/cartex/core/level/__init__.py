"""Issue and check levels, as section 10 of the ACX specification defines them.

A level is an independent verifier's signed rating of a cartridge, which is a file of agent skills.
It is stored as a W3C Verifiable Credential in JSON. This package works on values in memory and
touches no file, network or clock.

Start with `check`, which decides whether a credential proves its level, or with `issue`, which
makes one. Both use `rating` for the arithmetic, `proof` for the signature, and `status` for the
list in which an issuer revokes credentials.
"""

__all__ = ["check", "issue", "proof", "rating", "status"]
