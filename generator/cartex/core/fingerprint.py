"""Tell whether two artifacts hold the same content, whatever their version, date or key."""

from cartex.core import jsontext
from cartex.core.artifact import Artifact
from cartex.core.cartridge.artifact import FILE, Cartridge
from cartex.core.cartridge.manifest import CAPABILITY, MEMORY, META
from cartex.core.cartridge.package import PACKAGE_SPEC
from cartex.core.digests import digest_of
from cartex.core.document import Document

VOLATILE_PARTS = frozenset(
    {
        FILE + PACKAGE_SPEC,
        *(f"{META}acx.{key}" for key in ("created_at", "cartridge_id", "artifact_version")),
    }
)
"""They change with every release, and say nothing of its content."""
_DATED = ("timestamp", "artifactFingerprint", "createdAt", "updatedAt", "lastDemonstratedAt")


def lasting_parts(cartridge: Cartridge) -> dict[str, bytes]:
    """A cartridge's parts, less whatever the date or the version alone would change."""
    parts = {name: data for name, data in cartridge.parts() if name not in VOLATILE_PARTS}
    for prefix, records in (
        (MEMORY, cartridge.rom.memories),
        (CAPABILITY, cartridge.rom.capabilities),
    ):
        for name, text in records.items():
            record = jsontext.parse_object(text)
            parts[prefix + name] = jsontext.pretty(
                {k: v for k, v in record.items() if k not in _DATED}
            )
    return parts


def executables(cartridge: Cartridge) -> set[str]:
    return {
        f"{s.name}/{file.path}" for s in cartridge.skills for file in s.files if file.executable
    }


def fingerprint(artifact: Artifact) -> str:
    if isinstance(artifact, Document):
        return digest_of(jsontext.canonical(artifact.body | {"version": None}))
    assert isinstance(artifact, Cartridge)
    parts = {name: digest_of(data) for name, data in lasting_parts(artifact).items()}
    return digest_of(jsontext.compact([parts, sorted(executables(artifact))]))
