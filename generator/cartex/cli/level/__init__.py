"""The `cartex level` group, with one module for each subcommand.

A level is an independent issuer's rating of a cartridge, signed as a credential. The issuer also
publishes a status list, which says which of its credentials are revoked.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "level",
    package="cartex.cli.level",
    help="Check, issue and revoke the credentials that rate a cartridge.",
    sections={
        "Commands": {
            "verify": "Check whether a cartridge's level is proven.",
            "issue": "Turn your recorded task outcomes into a credential.",
            "attach": "Put a credential in a cartridge, or beside it in a registry.",
            "revoke": "Revoke a credential that you issued.",
        }
    },
)

__all__ = ["attach", "command", "issue", "revoke", "verify"]
