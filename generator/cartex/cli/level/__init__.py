"""`cartex level`: each subcommand has a module of its own."""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "level",
    package="cartex.cli.level",
    help="Check, issue and revoke the credentials that rate a cartridge.",
    sections={
        "Commands": {
            "verify": "Is a cartridge's level proven?",
            "issue": "Turn your recorded task outcomes into a credential.",
            "attach": "Put a credential in a cartridge, or beside it in a registry.",
            "revoke": "Revoke a credential that you issued.",
        }
    },
)
