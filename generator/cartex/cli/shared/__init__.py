"""Code that several commands use. No module here is a command.

`options`, `oci_options`, `level_options` and `bounded_int` define options. `output`, `tables`,
`diffs`, `incoming` and `progress` print. `checking`, `signing` and `installing` each serve one family
of commands, and `groups` imports a command when it is needed.
"""

__all__ = [
    "bounded_int",
    "checking",
    "diffs",
    "groups",
    "incoming",
    "installing",
    "level_options",
    "level_runs",
    "oci_options",
    "options",
    "output",
    "progress",
    "registries",
    "signed_folders",
    "signing",
    "tables",
]
