"""What an agent host does with artifacts: memory, teams, searching and capsule import."""
