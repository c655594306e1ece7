"""Read plans, check what their runs can do, and monitor a run.

A plan lists the tool calls (steps) that an agent means to make, with their dependencies, locks,
retries and timeouts. Nothing in this package calls a tool or does any I/O.

- Reading: `source` parses the YAML or JSON, `model` validates it, and `plan` resolves its names.
- The seven built-in properties: `builtin` gives their verdicts, using the graph algorithms in
  `dag`, `authorization`, `overlap`, `deadlock` and `data_flow`. `vacuity` recognises a pass that
  had nothing to check.
- A user's own formulas, in computation tree logic (CTL): `formula` parses one, `reduction` and
  `state_graph` build the states that it needs, and `ctl` model-checks it.
- Entry points: `check` checks a file, `sarif` formats its report for CI, `monitor` follows a real
  run, and `artifact` is a plan as a signed artifact.
"""

__all__ = [
    "artifact",
    "authorization",
    "builtin",
    "check",
    "ctl",
    "dag",
    "data_flow",
    "deadlock",
    "formula",
    "model",
    "monitor",
    "overlap",
    "plan",
    "reduction",
    "sarif",
    "source",
    "state_graph",
    "vacuity",
]
