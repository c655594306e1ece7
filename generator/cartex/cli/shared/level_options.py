"""The options that say whose levels count."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key, verification_context
from cartex.core.base.findings import UsageError
from cartex.registry.levels import Levels, read_document


def with_level_policy(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command one `context` in the place of three options."""

    @options.trust
    @click.option(
        "--issuer", type=options.PATH, multiple=True, metavar="KEY.pub", help="Believe this issuer."
    )
    @click.option(
        "--status",
        type=options.PATH,
        multiple=True,
        metavar="FILE",
        help="An issuer's status list.",
    )
    @functools.wraps(command)
    def wrapped(
        trust: Path | None, issuer: tuple[Path, ...], status: tuple[Path, ...], **others: Any
    ) -> None:
        context, lists = (
            verification_context(trust),
            Levels(list(map(read_document, status))).status_lists,
        )
        if len(lists) != len(status):
            raise UsageError("--status takes a status list, not a credential.")
        policy = replace(
            context.policy, issuer_keys=tuple(map(read_public_key, issuer)), status_lists=lists
        )
        command(context=replace(context, policy=policy), **others)

    return wrapped
