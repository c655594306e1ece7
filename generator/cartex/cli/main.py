"""The top-level `cartex` command.

It lists the commands, runs the one that was asked for, and turns any error into a message and an
exit status. Each command is a module of the same name in this package.
"""

import io
import os
import sys

import click

from cartex import __version__
from cartex.cli.shared.groups import LazyGroup
from cartex.cli.shared.output import complain, show_findings
from cartex.core.base.findings import CartexError, Refused

SECTIONS = {
    "For developers": {
        "source": "Name an Exchange, and pin its key.",
        "search": "Find skills and other artifacts, or what is inside them.",
        "inspect": "Show what an artifact or a folder holds.",
        "verify": "Is it intact, and who signed it?",
        "install": "Install skills or a plugin, by name, from a file or from git.",
        "list": "Show what is installed.",
        "update": "Move to newer versions, keeping your edits.",
        "diff": "Show what changed between two versions.",
        "uninstall": "Remove installed skills or a plugin.",
        "get": "Download and verify an artifact of any kind.",
        "completion": "Print the script for shell completion.",
    },
    "For publishers": {
        "keygen": "Make a signing key.",
        "new": "Start a skill, a plan, a workflow or a graph.",
        "lint": "Is it fit to publish?",
        "pack": "Pack skills or a plugin into a signed cartridge.",
        "sign": "Sign an artifact.",
        "strip": "Remove a cartridge's unsigned rows.",
    },
    "For operators of an Exchange": {
        "init": "Make a registry.",
        "add": "Add artifacts to a registry.",
        "upstream": "Republish the skills and plugins of a git repository.",
        "build": "Build a signed, static Exchange from a registry.",
        "serve": "Preview a built Exchange on this machine.",
        "status": "Deprecate, withdraw, supersede or take down a release.",
        "trust": "Accept, prove, rotate or revoke publishers' keys.",
        "gate": "Check a pull request against a registry.",
        "push": "Send an Exchange to an OCI registry.",
        "pull": "Get an Exchange or an artifact from an OCI registry.",
        "reconcile": "Find out what an interrupted push did.",
        "mirror": "Keep a verified copy of an Exchange.",
    },
    "For security leads": {
        "audit": "Check files, withdrawals, revoked keys and policy.",
        "adopt": "Lock skills that were installed some other way.",
        "where": "Find every copy of a release in a tree of checkouts.",
        "sbom": "Print a CycloneDX bill of materials.",
    },
    "For agents and their hosts": {
        "mcp": "Let an agent search and read verified skills.",
        "route": "Name the skill that should handle a request.",
        "context": "Put together context for a question.",
        "capsule": "Work with OACS context capsules.",
        "memory": "Keep, correct and forget what an agent learns.",
        "plan": "Check a plan or a workflow, or run a plan.",
        "workflow": "Put a team together for a workflow.",
        "harness": "Can this host run a cartridge?",
        "level": "Measure, check, issue or revoke a cartridge's level.",
    },
}

cartex = LazyGroup(
    "cartex",
    package="cartex.cli",
    sections=SECTIONS,
    help="Sign, verify and publish agent skills, context and plans, with no server.",
    epilog="Exit status: 0 yes, 1 no, 2 wrong usage or an input or server that can't be reached.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(__version__, message="cartex %(version)s")(cartex)


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: 0 for yes, 1 for no, and 2 for wrong usage or another failure."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_windows_pipe = os.name == "nt" and not stream.isatty()  # It has a legacy code page.
            stream.reconfigure(
                encoding="utf-8" if is_windows_pipe else None, errors="backslashreplace"
            )
    if os.name == "nt":  # Otherwise Windows would run a git.exe that lies in the current folder.
        os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112
    try:
        cartex(arguments, prog_name="cartex")
    except Refused as refusal:
        show_findings(refusal.findings, err=True)
        sys.exit(1)
    except CartexError as problem:
        complain(str(problem))
        sys.exit(2)
    except OSError as problem:
        complain(f"{problem.filename}: {problem.strerror}." if problem.filename else f"{problem}.")
        sys.exit(2)
    except Exception as problem:
        if os.environ.get("CARTEX_DEBUG"):
            raise
        complain(f"Cartex failed: {problem!r}. This is a bug; CARTEX_DEBUG=1 shows where.")
        sys.exit(2)
