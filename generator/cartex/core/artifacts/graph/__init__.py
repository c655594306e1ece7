"""ACX agent graphs, `acx.agent-graph/1` (ACX 16)."""
