"""`cartex capsule bundle`: sign a capsule and the records that it names as one file.

A capsule is context that one agent hands to another, in the OACS format. The command reads the
given files and the signing key, and writes the bundle to the path that -o names.
"""

from pathlib import Path

import click

from cartex.author.bundle import bundle
from cartex.author.settings import CapsuleSettings
from cartex.author.sign import write_signed
from cartex.cli.shared import options
from cartex.cli.shared.output import refusal_as_json
from cartex.cli.shared.signing import load_signing_key, show_signed
from cartex.core.artifacts.capsule.text_files import is_text_file, text_record, with_texts
from cartex.core.base.names import id_from
from cartex.core.oacs.reading import read_record_file
from cartex.core.oacs.records import Record
from cartex.core.reports import Identity
from cartex.system import clock
from cartex.system.context import device_context
from cartex.system.files import located, read_input


@click.command("bundle")
@options.files
@options.output
@options.publisher
@options.identifier
@options.version
@click.option("--name", help="A title.  [default: the capsule's purpose]")
@click.option("--description", help="What the bundle is for.  [default: the capsule's purpose]")
@click.option("--license", "licence", metavar="SPDX", help="The licence, if it has one.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="A tag to find it by.")
@options.capsule_id
@click.option(
    "--allow-missing",
    is_flag=True,
    help="Make the bundle even if some records that the capsule names are missing.",
)
@click.option(
    "--to",
    "recipients",
    multiple=True,
    metavar="RECIPIENT.pub",
    help="Encrypt it to this Cartex, age or OpenSSH public key. Repeatable.",
)
@options.key
@options.as_json
def command(
    files: tuple[Path, ...],
    output: Path,
    publisher: str | None,
    identifier: str | None,
    version: str | None,
    name: str | None,
    description: str | None,
    licence: str | None,
    tags: tuple[str, ...],
    capsule_id: str | None,
    allow_missing: bool,
    recipients: tuple[str, ...],
    key: Path | None,
    as_json: bool,
) -> None:
    """Sign Markdown and text files, or a capsule and the records that it names, into one file.

    Give the text files, the capsule and your exports of memories, evidence and rules, in any order.
    """
    with refusal_as_json(output, as_json):
        metadata = {
            "name": name,
            "description": description,
            "license": licence,
            "tags": list(tags),
        }
        identifier = identifier or id_from(output.name.partition(".")[0])
        records, texts = _read_inputs(files)
        if texts:
            purpose = description or name or f"Handover {identifier}"
            records = with_texts(records, texts, purpose, clock.now(), capsule_id)
        signed = bundle(
            records,
            Identity(publisher, identifier, version),
            CapsuleSettings.read(metadata | {"allow_missing": allow_missing}),
            load_signing_key(key),
            clock.stamp(),
            capsule_id=None if texts else capsule_id,
            recipients=recipients,
        )
        write_signed(signed, output)
    show_signed(signed, output, as_json)


def _read_inputs(files: tuple[Path, ...]) -> tuple[list[Record], list[Record]]:
    """Return the OACS records in the files, and a new memory record for each text file."""
    records, texts = [], []
    for path in files:
        with located(path):
            data = read_input(path)
            if is_text_file(path.name, data):
                texts.append(text_record(path.name, data))
            else:
                records += read_record_file(data, device_context()).records
    return records, texts
