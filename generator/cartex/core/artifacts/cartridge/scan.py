"""Scan a cartridge's signed content for secrets, and apply the publisher's waivers.

A waiver is the publisher's signed statement that one match of the scan is harmless.
"""

from typing import TYPE_CHECKING, Literal

from cartex.core.artifacts.cartridge.file import CartridgeFile
from cartex.core.base.findings import Finding, error, warning
from cartex.core.base.messages import quoted
from cartex.core.parsing.models import CamelModel, Positive

if TYPE_CHECKING:
    from cartex.core.review.secrets.scan import SecretMatch

WAIVERS = "rom/cartex/waivers.json"


class Waiver(CamelModel):
    """One match of the secret scan that the publisher declared harmless."""

    id: str
    path: str
    line: Positive
    rule: str
    reason: str = ""


class Waivers(CamelModel):
    """Findings of the secret scan that the publisher declared harmless."""

    schema_version: Literal["cartex.waivers/1"] = "cartex.waivers/1"
    waivers: list[Waiver]


def recorded_waivers(cartridge: CartridgeFile) -> list[Waiver]:
    """Return the waivers that are stored in the cartridge."""
    stored = cartridge.rom.files.get(WAIVERS)
    return Waivers.read(stored.read_json(), WAIVERS).waivers if stored else []


def find_secrets(cartridge: CartridgeFile) -> list["SecretMatch"]:
    """Return every match of the secret scan in the signed content, waived or not."""
    # Its patterns are slow to compile, and an install reads only the waivers from this module.
    from cartex.core.review.secrets.scan import scan_file

    return [match for path, data in cartridge.parts() for match in scan_file(path, data)]


def secret_finding(match: "SecretMatch", path: str, reason: str | None) -> Finding:
    """Return an error for a match, or a warning if it was waived.

    `reason` is the waiver's reason, which may be empty, or None if there is no waiver.
    """
    where = f"{path}:{match.line}"
    if reason is not None:
        because = f": {quoted(reason)}" if reason else ""
        return warning(
            "secret-waived",
            f"The publisher waived a finding of the rule {match.rule}{because}",
            where,
        )
    message = (
        f"This looks like a secret (rule {match.rule}). Remove it and replace the secret. "
        f"If it is harmless, waive {match.waiver}: with `pack --waive`, or in cartridge.toml."
    )
    return error("secret-found", message, where)


def scan_cartridge(cartridge: CartridgeFile) -> list[Finding]:
    """Return an error for each suspected secret, and a warning for each that was waived."""
    reasons = {waiver.id: waiver.reason for waiver in recorded_waivers(cartridge)}
    return [
        secret_finding(match, match.path, reasons.get(match.waiver))
        for match in find_secrets(cartridge)
    ]
