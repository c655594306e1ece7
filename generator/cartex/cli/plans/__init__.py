"""The subcommands of `cartex plan`."""
