"""The `cartex level` group, with one module for each subcommand.

A level is an independent issuer's rating of a cartridge, signed as a credential. The issuer also
publishes a status list, which says which of its credentials are revoked.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "level",
    package="cartex.cli.level",
    help="Earn, check, issue and revoke the credentials that rate a cartridge.",
    sections={
        "Commands": {
            "verify": "Check whether a cartridge's level is proven.",
            "run": "Run an agent on a benchmark, and rate the cartridge.",
            "issue": "Turn your recorded task outcomes into a credential.",
            "attach": "Put a credential in a cartridge, or beside it in a registry.",
            "revoke": "Revoke a credential that you issued.",
            "seal": "Encrypt a benchmark to its verifiers.",
            "example": "Write a toy benchmark, with a skill and an agent.",
        }
    },
)

__all__ = ["attach", "command", "example", "issue", "revoke", "run", "seal", "verify"]
