"""Describe what a project holds as a CycloneDX 1.6 bill of materials, for `cartex sbom`.

Licences and upstream commits are read from the signed content, and never from the lock file. What
CycloneDX has no field for goes in properties named `cartex:...`. This module may contact Exchanges,
and writes nothing to the project.
"""

import uuid
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from license_expression import ExpressionError, get_spdx_licensing

from cartex import __version__
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.listing import ClaimedCartridge
from cartex.client.install.lock_file.lock import LockEntry
from cartex.client.install.project import Project
from cartex.client.install.receipts import ReleasePin
from cartex.client.install.unmanaged import other_host_folders, unmanaged_skills
from cartex.client.inventory.copies import check_copy, claimed_copies, upstream_of
from cartex.client.inventory.origins import Origins
from cartex.core.artifacts.cartridge.origin import Origin
from cartex.core.base.digests import bare
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Refused, error
from cartex.core.base.timestamps import format_time
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.policy.subject import Subject
from cartex.system.git_remote import without_login
from cartex.system.plain_folder import read_plain_folder

_NOT_FOUND = "Its release was not found, so its entry has only what the project claims."


class BillOfMaterials(NamedTuple):
    """The CycloneDX document, and whatever it lacks or could not check."""

    document: JsonObject
    failures: list[Failure]


def bill_of_materials(
    project: Project, folders: list[Path], evidence: Evidence, when: datetime
) -> BillOfMaterials:
    """List the releases and the unmanaged skills in `folders`, or in all the project's."""
    failures: list[Failure] = []
    folders = folders or sorted({*project.known_folders(), *other_host_folders(project)})
    by_release = adjacency((item.pin, item) for item in claimed_copies(project, folders, failures))
    components = [
        _release_component(project, pin, by_release[pin], evidence, failures)
        for pin in sorted(by_release, key=ascii)
    ]
    origins = Origins(project.root)
    for path in unmanaged_skills(project, folders, failures):
        with recording_failure(path, failures):
            components.append(_unmanaged_component(project, path, origins))
    name = project.root.name if project.root else "global"
    references = [component["bom-ref"] for component in components]
    content = {
        "version": 1,
        "metadata": {
            "timestamp": format_time(when),
            "tools": {
                "components": [{"type": "application", "name": "cartex", "version": __version__}]
            },
            "component": {"type": "application", "bom-ref": "project", "name": name},
        },
        "components": components,
        "dependencies": [{"ref": "project", "dependsOn": references}],
    }
    if failures:
        content["compositions"] = [{"aggregate": "incomplete", "dependencies": ["project"]}]
    serial_number = uuid.uuid5(uuid.NAMESPACE_OID, ascii(content)).urn
    header = {"bomFormat": "CycloneDX", "specVersion": "1.6", "serialNumber": serial_number}
    return BillOfMaterials(header | content, failures)


def _release_component(
    project: Project,
    pin: ReleasePin,
    copies: list[ClaimedCartridge],
    evidence: Evidence,
    failures: list[Failure],
) -> JsonObject:
    """Describe one release, with every folder that holds it."""
    content = evidence.fetch_content(pin)
    if content is None:
        failures.append(Failure(str(pin), Refused(error("install-unchecked", _NOT_FOUND))))
    entry = project.all_entries.get(pin.owner)
    entry = entry if entry and entry.pin == pin else None
    upstream, states = None, set()
    with recording_failure(pin, failures):
        upstream = upstream_of(project, pin, content)
    for item in copies:
        with recording_failure(item.folder, failures):
            states.add(check_copy(item, evidence.local_receipts(pin, item.claims)).state)
    places = [item.folder / name for item in copies for name in item.claims]
    signature = "verified" if content else "unchecked"
    return _without_empty(
        {
            "type": "library",
            "bom-ref": ":".join(filter(None, pin)),
            "group": pin.keyid and pin.publisher,
            "name": pin.id,
            "version": pin.version,
            "publisher": pin.keyid and pin.publisher,
            "hashes": [{"alg": "SHA-256", "content": bare(pin.digest)}],
            "licenses": content and _licenses(content.subject),
            **(_upstream_fields(upstream) if upstream else {}),
            "evidence": _occurrences(project, places),
            "properties": _properties(
                ("kind", ("plugin" if content.is_plugin else "skills") if content else None),
                ("signature", signature if pin.keyid else "unsigned"),
                ("signer", pin.keyid),
                ("source", without_login(entry.source) if entry else None),
                ("file-digest", entry.file if isinstance(entry, LockEntry) else None),
                ("upstream-path", upstream.path if upstream else None),
                *(("files", state) for state in sorted(states)),
            ),
        }
    )


def _upstream_fields(upstream: Origin) -> JsonObject:
    """Return the commit and its repository. An address such as `git@host:path` is escaped to fit."""
    url = quote(
        upstream.repository, "/:@%" if "://" in upstream.repository else "/", errors="replace"
    )
    return {
        "pedigree": {"commits": [{"uid": upstream.commit}]},
        "externalReferences": [{"type": "vcs", "url": url}],
    }


def _unmanaged_component(project: Project, path: Path, origins: Origins) -> JsonObject:
    subject = Subject.of_folder(read_plain_folder(path), source=None, is_managed=False)
    origin = origins.of(path)
    return _without_empty(
        {
            "type": "library",
            "bom-ref": f"unmanaged:{project.shown(path)}",
            "name": path.name,
            "licenses": _licenses(subject),
            "evidence": _occurrences(project, [path]),
            "properties": _properties(
                ("signature", "unsigned"),
                ("unmanaged", "true"),
                ("claimed-origin", str(origin or "")),
            ),
        }
    )


def _licenses(subject: Subject) -> list[JsonObject]:
    """Return one SPDX expression if every licence is one, and otherwise each licence as a name."""
    texts = sorted({each.expression for each in subject.licenses()} - {""})
    if not texts:
        return []
    joined = " AND ".join(f"({text})" for text in texts)
    try:
        return [{"expression": str(get_spdx_licensing().parse(joined, validate=True, strict=True))}]
    except (ExpressionError, IndexError):  # The library raises the latter for some brackets.
        return [{"license": {"name": text}} for text in texts]


def _occurrences(project: Project, paths: Iterable[Path]) -> JsonObject:
    return _without_empty({"occurrences": [{"location": project.shown(path)} for path in paths]})


def _properties(*pairs: tuple[str, str | None]) -> list[JsonObject]:
    return [{"name": f"cartex:{name}", "value": value} for name, value in pairs if value]


def _without_empty(values: JsonObject) -> JsonObject:
    return {key: value for key, value in values.items() if value}
