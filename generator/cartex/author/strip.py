"""Remove a cartridge's SAVE rows, the unsigned rows that an agent added after it was signed.

The signed part, called the ROM, stays as it is. This module reads one cartridge file and writes
one. Section 3.4 of the ACX specification defines the operation.
"""

from pathlib import Path
from typing import NamedTuple

from cartex.author.sign import SignedArtifact, write_signed
from cartex.author.unsigned_rows import without_save_zone
from cartex.core import verify
from cartex.core.verify import load_cartridge
from cartex.system.context import device_context
from cartex.system.files import located, read_input


class StripResult(NamedTuple):
    """How many SAVE rows were removed, and the digest of the ROM, which has not changed."""

    removed_rows: int
    digest: str


def strip(source: Path, output: Path) -> StripResult:
    """Write the cartridge at `source` to `output` without its SAVE rows.

    Both the input and the result are verified against the existing signature, so no key is needed.
    """
    context = device_context()
    with located(source):
        data = read_input(source)
        _, cartridge = load_cartridge(data, context)
        stripped = without_save_zone(data, cartridge)
        after = verify.load(stripped, context)
    signed = SignedArtifact(
        stripped, after.coordinate, after.artifact.digest, after.signature.key.keyid, ()
    )
    write_signed(signed, output, source)
    return StripResult(cartridge.save_rows, signed.digest)
