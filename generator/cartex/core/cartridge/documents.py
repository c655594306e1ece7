"""The JSON documents among a cartridge's files."""

from cartex.core.cartridge.archive import StoredFile
from cartex.core.limits import LIMITS


def document_bytes(file: StoredFile) -> bytes:
    """One that is past the limit is refused without being inflated into memory."""
    LIMITS.enforce("document_bytes", file.size, "The document's size")
    return file.read()
