"""Read and check workflows in the ACX format `acx.cal/1` (section 14 of the ACX specification).

A workflow is a flowchart of tasks for a team of agents. Nothing in this package runs a task or does
any I/O.

- `model` is the schema, and `rules` checks the references and paths within a workflow.
- `soundness` checks every possible run. It uses `token_game` for what can happen next, which uses
  `conditions` for the edges that can be true together.
- `staffing` chooses a cartridge for each participant.
- `artifact` is a workflow as a signed artifact.
"""

__all__ = [
    "artifact",
    "conditions",
    "model",
    "reduction",
    "rules",
    "soundness",
    "staffing",
    "token_game",
]
