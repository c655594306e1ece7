"""The `cartex` command line.

Each command is a module of the same name, and each group of commands, such as `cartex trust`, is a
package. Either one defines `command`, which `main` imports only when it is needed. A command parses
its arguments, calls the packages below this one to do the work, and prints the result. Its
function's docstring is the text of its `--help`. `shared` has the options and the printing that
several commands use.
"""

__all__ = [
    "add",
    "adopt",
    "audit",
    "build",
    "capsule",
    "completion",
    "context",
    "diff",
    "gate",
    "get",
    "harness",
    "init",
    "inspect",
    "install",
    "keygen",
    "level",
    "lint",
    "list",
    "main",
    "mcp",
    "memory",
    "mirror",
    "new",
    "pack",
    "plan",
    "pull",
    "push",
    "reconcile",
    "route",
    "sbom",
    "search",
    "serve",
    "shared",
    "sign",
    "source",
    "status",
    "strip",
    "trust",
    "uninstall",
    "update",
    "upstream",
    "verify",
    "where",
    "workflow",
]
