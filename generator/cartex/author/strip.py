"""Return a cartridge to its ROM (ACX 3.4)."""

from pathlib import Path

from cartex.author.side_rows import without_save_zone
from cartex.author.sign import Signed, write_signed
from cartex.core import verify
from cartex.core.verify import load_cartridge
from cartex.system.context import device_context
from cartex.system.files import located, read_input


def strip(source: Path, output: Path) -> tuple[int, str]:
    """(the rows removed, the ROM's digest). The result is verified under the old signature."""
    context = device_context()
    with located(source):
        data = read_input(source)
        _, cartridge = load_cartridge(data, context)
        stripped = without_save_zone(data, cartridge)
        after = verify.load(stripped, context)
    signed = Signed(
        stripped, after.coordinate, after.artifact.digest, after.signature.key.keyid, ()
    )
    write_signed(signed, output, source)
    return cartridge.save_rows, signed.digest
