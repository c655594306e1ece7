"""The subcommands of `cartex level`."""
