"""ACX cartridges (ACX 3 to 10): a SQLite file whose ROM zone is signed."""
