"""On the device: fetching, installing, and keeping what is installed current."""
