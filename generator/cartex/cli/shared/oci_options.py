"""The connection and login options of the commands that contact an OCI registry.

The password is read from standard input or from the environment, never from the command line. This
module opens no connection itself.
"""

import functools
import os
import sys
from collections.abc import Callable
from json import detect_encoding
from pathlib import Path
from typing import Any

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_notice
from cartex.core.base.findings import UsageError
from cartex.core.parsing.text import BOM
from cartex.oci.client import ConnectionOptions
from cartex.oci.credentials import Credentials
from cartex.oci.rate_limits import RateLimitPolicy

_USERNAME_VARIABLE = "CARTEX_REGISTRY_USERNAME"
_PASSWORD_VARIABLE = "CARTEX_REGISTRY_PASSWORD"
_RATE_LIMIT_SECONDS = 15 * 60


def with_connection_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the four options to a command, and pass them to it as one `connection` argument."""

    @options.plain_http
    @options.ca_file
    @click.option(
        "--username",
        metavar="NAME",
        envvar=_USERNAME_VARIABLE,
        help=f"Log in as this user.  [default: ${_USERNAME_VARIABLE}]",
    )
    @click.option(
        "--password-stdin",
        is_flag=True,
        help=f"Read the password from standard input instead of from ${_PASSWORD_VARIABLE}.",
    )
    @functools.wraps(command)
    def wrapper(
        plain_http: bool,
        ca_file: Path | None,
        username: str | None,
        password_stdin: bool,
        **other_options: Any,
    ) -> None:
        encoded = (
            sys.stdin.buffer.read()
            if password_stdin
            else os.fsencode(os.environ.get(_PASSWORD_VARIABLE, ""))
        )
        try:
            password = encoded.decode(detect_encoding(encoded)).lstrip(BOM).rstrip("\r\n")
        except UnicodeDecodeError:
            raise UsageError("The password is not UTF-8 or UTF-16 text.") from None
        if bool(username) != bool(password) or (password_stdin and not password):
            raise UsageError(
                f"Give both a user (--username or {_USERNAME_VARIABLE}) and a password "
                f"(--password-stdin or {_PASSWORD_VARIABLE}), or neither."
            )
        credentials = Credentials(username, password) if username else None
        rate_limits = RateLimitPolicy(_RATE_LIMIT_SECONDS, _announce_wait)
        connection = ConnectionOptions(plain_http, ca_file, credentials, rate_limits)
        command(connection=connection, **other_options)

    return wrapper


def _announce_wait(host: str, seconds: float) -> None:
    print_notice(f"The rate limit of {host} was reached. Waiting for {seconds:.0f} s.")
