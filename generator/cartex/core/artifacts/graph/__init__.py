"""Read and check agent graphs in the ACX format `acx.agent-graph/1` (section 16 of its specification).

An agent graph describes a team: who is responsible for which knowledge, and who directs or reports
to whom. It is never executed, and it grants no permission.

`model` is the schema, `rules` checks how the parts of a graph refer to each other, and `artifact` is
a graph as a signed artifact.
"""

__all__ = ["artifact", "model", "rules"]
