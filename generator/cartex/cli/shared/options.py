"""The options that several commands take, defined once so that they read the same everywhere.

Apart from `PATH` and `Command`, each public name here is a decorator for a command's function.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., object])
PATH = click.Path(path_type=Path, readable=False)
"""The type of a path argument. Click doesn't check it, so that Cartex words the error itself."""

files = click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
key = click.option(
    "--key",
    type=PATH,
    metavar="KEY.pem",
    help="Sign with this key, or through ssh-agent if it is a public key.  "
    "[default: the key in CARTEX_KEY, or else your own key]",
)
output = click.option("-o", "--output", type=PATH, required=True, help="Where to write the result.")
publisher = click.option(
    "--publisher", metavar="NAME", help="The publisher name to sign under, such as com.example."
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
    "--trust",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Check signers against the keys in this trust registry or cartex-keys.json. Repeatable.",
)
signer = click.option(
    "--signer",
    type=PATH,
    multiple=True,
    metavar="KEY.pub",
    help="Accept only a signature by this key. Repeat it to accept any of several.",
)
require = click.option(
    "--require",
    type=click.Choice(["trusted"]),
    help="Accept only a signer who is labelled trusted.",
)
_bump_patch = click.option(
    "--bump", "bump", flag_value="patch", help="Give a changed source the next patch version."
)
_bump_minor = click.option(
    "--bump-minor", "bump", flag_value="minor", help="Give a changed source the next minor version."
)
_bump_major = click.option(
    "--bump-major", "bump", flag_value="major", help="Give a changed source the next major version."
)


def bump(command: Command) -> Command:
    """Add the three --bump flags, which set `bump` to "patch", "minor" or "major"."""
    return _bump_patch(_bump_minor(_bump_major(command)))


capsule_id = click.option(
    "--capsule", "capsule_id", metavar="ID", help="The capsule to use, if the files hold several."
)
search_sources = click.option(
    "--in",
    "sources",
    multiple=True,
    required=True,
    metavar="SOURCE",
    help="Where to look: a source's name, an Exchange's folder or URL, a cartridge, "
    "a capsule bundle or an acs export.",
)
actor = click.option(
    "--actor",
    metavar="ID",
    help="Do to the memories only what this actor's grants allow.  [default: act as their owner]",
)
grants = click.option(
    "--grants",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="A file of OACS grants, as `acs` prints them. Repeatable.",
)
plain_http = click.option(
    "--plain-http", is_flag=True, help="Use HTTP, for an OCI registry without TLS."
)
ca_file = click.option(
    "--ca-file", type=PATH, metavar="FILE", help="Trust only this certificate authority for TLS."
)
