"""The options that say whose level credentials the user accepts.

A level credential is an independent issuer's signed rating of a cartridge, and the issuer's status
list says which of its credentials are revoked. This module reads the files that the options name.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key, verification_context
from cartex.core.base.findings import UsageError
from cartex.registry.levels import LevelStore, read_document


def with_level_policy(command: Callable[..., None]) -> Callable[..., None]:
    """Add --trust, --issuer and --status to a command, and pass them to it as one `context`."""

    @options.trust
    @click.option(
        "--issuer",
        type=options.PATH,
        multiple=True,
        metavar="KEY.pub",
        help="Accept level credentials that this key signed.",
    )
    @click.option(
        "--status",
        type=options.PATH,
        multiple=True,
        metavar="FILE",
        help="An issuer's status list, which says which credentials are revoked.",
    )
    @functools.wraps(command)
    def wrapper(
        trust: tuple[Path, ...],
        issuer: tuple[Path, ...],
        status: tuple[Path, ...],
        **other_options: Any,
    ) -> None:
        context = verification_context(trust)
        status_lists = LevelStore(list(map(read_document, status))).status_lists
        if len(status_lists) != len(status):
            raise UsageError("--status takes a status list, not a credential.")
        policy = replace(
            context.policy,
            issuer_keys=tuple(map(read_public_key, issuer)),
            status_lists=status_lists,
        )
        command(context=replace(context, policy=policy), **other_options)

    return wrapper
