"""The subcommands of `cartex trust`."""
