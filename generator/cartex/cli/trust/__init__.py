"""The `cartex trust` group, which manages the signing keys that a registry accepts.

A registry is the operator's folder of releases and keys, from which an Exchange is built. Each
subcommand has a module, and `shared` has what they have in common.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "trust",
    package="cartex.cli.trust",
    help="Manage the keys that a registry accepts for each publisher.",
    sections={
        "For the operator": {
            "add": "Accept a key for a publisher.",
            "prove": "Check that a key's holder controls the publisher's name.",
            "revoke": "Stop accepting a key.",
            "handover": "Replace the key that signs the Exchange.",
            "list": "Show the keys.",
        },
        "For a publisher": {
            "rotate": "Declare that a new key succeeds your current one.",
            "record": "Print the DNS record that proves your name.",
        },
    },
)

__all__ = ["add", "command", "handover", "list", "prove", "record", "revoke", "rotate", "shared"]
