"""Plans: steps with dependencies, locks and retries, and exact checks of what they can do."""
