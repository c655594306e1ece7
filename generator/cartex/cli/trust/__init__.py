"""`cartex trust`: each subcommand has a module of its own."""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "trust",
    package="cartex.cli.trust",
    help="Keep the keys that a registry accepts for each publisher.",
    sections={
        "For the operator": {
            "add": "Accept a key for a publisher.",
            "prove": "Check that a key's holder controls the publisher's name.",
            "revoke": "Stop accepting a key.",
            "handover": "Hand the Exchange itself to a new key.",
            "list": "Show the keys.",
        },
        "For a publisher": {
            "rotate": "Name your key's successor.",
            "record": "Print the DNS record that proves your name.",
        },
    },
)
