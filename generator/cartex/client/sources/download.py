"""Download an artifact of any kind from an Exchange into a folder, for `cartex get`.

A graph refers to workflows by name and digest. Those workflows are downloaded with it.
"""

from pathlib import Path

from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.core.base.specs import Spec
from cartex.registry.admission import pinned_workflows
from cartex.system.files import already_there, write_once


def download(
    obtainer: Obtainer, spec: Spec, source: str | None, folder: Path
) -> dict[Path, Obtained]:
    """Save the artifact that `spec` names, and its workflows, and return them by path.

    Nothing is written to `folder` until every artifact is verified. Raise `Refused` rather than
    replace a file that has other content.
    """
    exchange, release = obtainer.find(spec, source)
    requested = obtainer.obtain(exchange, release)
    downloads = {folder / release.coordinate.file_name: requested}
    contents = requested.verified.artifact.contents()
    workflow_digests = {coordinate: digest for _, coordinate, digest in pinned_workflows(contents)}
    for coordinate, digest in workflow_digests.items():
        name = coordinate.file_name
        if coordinate.publisher != release.publisher:
            name = f"{coordinate.publisher}.{name}"
        workflow = pinned_release(exchange, coordinate, digest)
        downloads[folder / name] = obtainer.obtain(exchange, workflow)
    for path, obtained in downloads.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == obtained.data):
            raise already_there(path)
    for path, obtained in downloads.items():
        write_once(path, obtained.data)
    obtainer.remember_keys()
    return downloads
