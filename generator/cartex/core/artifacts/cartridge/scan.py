"""The secret scan of a cartridge, and the waivers that its publisher signed."""

from typing import Literal

from cartex.core.artifacts.cartridge.file import CartridgeFile
from cartex.core.base.findings import Finding, error, warning
from cartex.core.base.messages import quoted
from cartex.core.parsing.models import CamelModel, Positive
from cartex.core.review.secrets.scan import SecretMatch, scan_file

WAIVERS = "rom/cartex/waivers.json"


class Waiver(CamelModel):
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
    stored = cartridge.rom.files.get(WAIVERS)
    return Waivers.read(stored.read_json(), WAIVERS).waivers if stored else []


def hits(cartridge: CartridgeFile) -> list[SecretMatch]:
    return [hit for path, data in cartridge.parts() for hit in scan_file(path, data)]


def finding_for(hit: SecretMatch, path: str, reason: str | None) -> Finding:
    """`reason` is the waiver's, or None if there is no waiver."""
    where = f"{path}:{hit.line}"
    if reason is not None:
        because = f": {quoted(reason)}" if reason else ""
        return warning(
            "secret-waived",
            f"The publisher waived a finding of the rule {hit.rule}{because}",
            where,
        )
    message = (
        f"This looks like a secret (rule {hit.rule}). Remove it and replace the secret. "
        f"If it is harmless, waive {hit.waiver}: with `pack --waive`, or in cartridge.toml."
    )
    return error("secret-found", message, where)


def scan_cartridge(cartridge: CartridgeFile) -> list[Finding]:
    reasons = {waiver.id: waiver.reason for waiver in recorded_waivers(cartridge)}
    return [finding_for(hit, hit.path, reasons.get(hit.waiver)) for hit in hits(cartridge)]
