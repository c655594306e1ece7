"""Install skills into projects, and update and audit what is installed."""
