"""The subcommands of `cartex capsule`."""
