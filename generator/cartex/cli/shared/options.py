"""The options that several commands share, so that they read alike everywhere."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

Command = TypeVar("F", bound=Callable[..., object])
PATH = click.Path(path_type=Path, readable=False)

files = click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
key = click.option(
    "--key", type=PATH, metavar="KEY.pem", help="Sign with this key, not CARTEX_KEY or your own."
)
output = click.option("-o", "--output", type=PATH, required=True, help="Where to write the result.")
publisher = click.option(
    "--publisher", metavar="NAME", help="Whom to sign as, such as com.example."
)
identifier = click.option("--id", "identifier", metavar="ID", help="The artifact's id.")
version = click.option(
    "--version", metavar="SEMVER", help="The artifact's version.  [default: 1.0.0]"
)
registry = click.option(
    "--registry",
    type=PATH,
    default="registry",
    show_default=True,
    metavar="DIR",
    help="The registry's folder.",
)
trust = click.option(
    "--trust", type=PATH, metavar="FILE", help="Judge signers by this trust registry."
)
signer = click.option(
    "--signer", type=PATH, metavar="KEY.pub", help="Accept this key and no other."
)
require = click.option(
    "--require", type=click.Choice(["trusted"]), help="Accept only a signer with this label."
)
_step = click.option(
    "--bump", "bump", flag_value="patch", help="Give a changed source the next patch version."
)
_minor = click.option("--bump-minor", "bump", flag_value="minor", help="Or the next minor version.")
_major = click.option("--bump-major", "bump", flag_value="major", help="Or the next major version.")


def bump(command: Command) -> Command:
    return _step(_minor(_major(command)))


capsule_id = click.option(
    "--capsule", "capsule_id", metavar="ID", help="Which capsule, if the files hold several."
)
search_sources = click.option(
    "--in",
    "within",
    multiple=True,
    required=True,
    metavar="SOURCE",
    help="A source's name, an Exchange's folder or URL, a cartridge, a capsule bundle or an acs export.",
)
plain_http = click.option(
    "--plain-http", is_flag=True, help="Use HTTP, for a registry without TLS."
)
ca_file = click.option(
    "--ca-file", type=PATH, metavar="FILE", help="Trust this certificate authority alone."
)
