"""ACX workflows, `acx.cal/1` (ACX 14)."""
