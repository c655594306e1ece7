"""Run an agent on a benchmark's tasks, with and without a cartridge, and rate the cartridge.

- `benchmark` reads and seals a benchmark, `evals` reads a skill's own tasks, and `checks` grades.
- `runner` tries each task, in a `sandbox` that holds the files from `cartridge_files`.
- `process` runs one program within limits on time and output.
- `attempts` records each try before it starts, so that a held-out task is never tried twice.
- `rated_run` runs the held-out tasks as one such attempt.
- `results` turns the tries into a rating, a comparison and the evidence for a credential.
- `example` writes a small benchmark, with a skill and a scripted agent for it.
"""

__all__ = [
    "attempts",
    "benchmark",
    "cartridge_files",
    "checks",
    "evals",
    "example",
    "process",
    "rated_run",
    "results",
    "runner",
    "sandbox",
]
