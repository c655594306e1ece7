"""Download an artifact of any kind, with the workflows that it pins."""

from pathlib import Path

from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.core.base.specs import Spec
from cartex.registry.admission import pinned_workflows
from cartex.system.files import already_there, write_once


def download(
    obtainer: Obtainer, spec: Spec, source: str | None, folder: Path
) -> dict[Path, Obtained]:
    """Nothing is written until everything has verified."""
    exchange, release = obtainer.find(spec, source)
    first = obtainer.obtain(exchange, release)
    found = {folder / release.coordinate.file_name: first}
    pins = {at: digest for _, at, digest in pinned_workflows(first.verified.artifact.contents())}
    for at, digest in pins.items():
        name = (
            at.file_name if at.publisher == release.publisher else f"{at.publisher}.{at.file_name}"
        )
        found[folder / name] = obtainer.obtain(exchange, pinned_release(exchange, at, digest))
    for path, got in found.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == got.data):
            raise already_there(path)
    for path, got in found.items():
        write_once(path, got.data)
    obtainer.remember_keys()
    return found
