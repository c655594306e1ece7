"""Parse and describe the five kinds of artifact, the files that Cartex signs.

Each kind has a package: `cartridge`, `workflow`, `graph`, `capsule` and `plan`. `reading` detects a
file's kind, and returns a subclass of the `Artifact` in `base`. The four JSON kinds share
`json_artifact` and the metadata in `discovery`. The other modules define types that describe an
artifact, its status and the results of checking it.
"""

__all__ = [
    "base",
    "capsule",
    "cartridge",
    "description",
    "discovery",
    "graph",
    "json_artifact",
    "lifecycle",
    "plan",
    "properties",
    "reading",
    "staffing_profile",
    "workflow",
]
