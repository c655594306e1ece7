"""The options of the commands that talk to an OCI registry."""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from cartex.cli.shared import options
from cartex.core.base.findings import UsageError
from cartex.core.parsing.text import BOM, encoding_of
from cartex.oci.client import ConnectionOptions
from cartex.oci.credentials import Credentials

_USERNAME, _PASSWORD = "CARTEX_REGISTRY_USERNAME", "CARTEX_REGISTRY_PASSWORD"


def with_connection_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command one `access` in the place of four options."""

    @options.plain_http
    @options.ca_file
    @click.option(
        "--username",
        metavar="NAME",
        envvar=_USERNAME,
        help=f"Log in as this user, or ${_USERNAME}.",
    )
    @click.option(
        "--password-stdin",
        is_flag=True,
        help=f"Read the password from standard input, not ${_PASSWORD}.",
    )
    @functools.wraps(command)
    def wrapped(
        plain_http: bool,
        ca_file: Path | None,
        username: str | None,
        password_stdin: bool,
        **others: Any,
    ) -> None:
        given = (
            sys.stdin.buffer.read()
            if password_stdin
            else os.fsencode(os.environ.get(_PASSWORD, ""))
        )
        try:
            password = given.decode(encoding_of(given)).lstrip(BOM).rstrip("\r\n")
        except UnicodeDecodeError:
            raise UsageError("The password is not UTF-8 or UTF-16 text.") from None
        if bool(username) != bool(password) or (password_stdin and not password):
            raise UsageError(
                f"Give both a user (--username or {_USERNAME}) and a password "
                f"(--password-stdin or {_PASSWORD}), or neither."
            )
        credentials = Credentials(username, password) if username else None
        command(access=ConnectionOptions(plain_http, ca_file, credentials), **others)

    return wrapped
