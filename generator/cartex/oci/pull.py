"""Download an Exchange, or one artifact, from an OCI registry (a server for container images).

The download is verified before anything is put in the output folder. An Exchange (a signed static
site) replaces that folder, and an artifact is added to it as one file. Nothing is uploaded.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile

from cartex.core import verify
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, Unreachable, error, errors_in, refuse_errors
from cartex.core.base.kinds import KINDS
from cartex.core.base.messages import quoted
from cartex.core.exchange.root import SignedRoot
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import dig
from cartex.core.reports import Report
from cartex.core.trust.context import Context
from cartex.core.trust.labels import judge
from cartex.oci.archive import unpack
from cartex.oci.archive_index import INDEX_ANNOTATION, ArchiveIndex
from cartex.oci.client import Client
from cartex.oci.manifests import EXCHANGE_TYPE, ROOT_FILE_DIGEST, TYPE_ANNOTATION
from cartex.oci.reference import Reference
from cartex.oci.remote_files import RemoteFiles
from cartex.oci.replies import bad_reply
from cartex.registry.oci_names import RELEASE_TAG, release_tag
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.files import located, write_once
from cartex.system.folders import replacing

_FOLDERS = "|".join(kind.folder for kind in KINDS.values())
_ARTIFACT_REPOSITORY = re.compile(rf".*/({_FOLDERS})/([^/]+)/([^/]+)")


class RemoteImage:
    """The Exchange or artifact that a reference names, before its content is downloaded.

    Creating one downloads the manifest, which gives the type, digest and size of the one layer.
    That raises `Unreachable` if there is no such manifest, and `Refused` if it is of another type.
    """

    def __init__(self, client: Client, reference: Reference) -> None:
        self._client, self._reference = client, reference
        data = client.manifest(reference)
        if data is None:
            raise Unreachable(f"The OCI registry has no {reference}.")
        manifest = jsontext.parse(data)
        self.artifact_type = dig(manifest, "artifactType") or dig(
            manifest, "annotations", TYPE_ANNOTATION
        )
        self._annotations = dig(manifest, "annotations")
        self.digest, self.size = (dig(manifest, "layers", 0, key) for key in ("digest", "size"))
        if self.artifact_type not in (EXCHANGE_TYPE, *(k.media_type for k in KINDS.values())):
            actual_type = quoted(
                self.artifact_type or dig(manifest, "config", "mediaType") or "an index"
            )
            message = f"It is neither an Exchange nor an artifact, but {actual_type}."
            raise Refused(error("kind-unknown", message, str(reference)))
        if not names.is_valid(names.DIGEST, self.digest) or type(self.size) is not int:
            raise bad_reply("The manifest names no layer.", str(reference))

    def single_files(self) -> RemoteFiles | None:
        """Return a reader of the Exchange's single files, or None if its archive has no index."""
        index = ArchiveIndex.from_annotation(dig(self._annotations, INDEX_ANNOTATION))
        if index is None:
            return None
        layer = replace(self._reference, tag=self.digest)
        return RemoteFiles(self._client, layer, index, dig(self._annotations, ROOT_FILE_DIGEST))

    def save_exchange(
        self, out: Path, context: Context, check: Callable[[ExchangeFolder], object] | None = None
    ) -> Report:
        """Download and verify the Exchange, replace `out` with it, and return the report.

        Raise `Refused`, leaving `out` as it was, if verification or the trust policy fails, or if
        `out` holds a later build or files that are not part of an Exchange. `check` is given the
        verified download before it replaces `out`, and may refuse it too.
        """
        target = ExchangeFolder(out)
        context.limits.enforce("exchange_bytes", self.size, "The Exchange's size")

        def accept(signed: SignedRoot) -> None:
            refuse_errors(judge(signed.signature, context.policy, context.now).findings)
            target.require_successor(signed, context)

        with replacing(out.resolve()) as folder, TemporaryFile(dir=folder.parent) as archive:
            target.require_replaceable(context)
            self._client.download(self._reference.repository, self.digest, self.size, archive)
            archive.seek(0)
            with located(str(self._reference)):
                unpack(archive, folder, context, accept)
                report = ExchangeFolder(folder).verify(context)
                refuse_errors(errors_in(report.findings))
                if check:
                    check(ExchangeFolder(folder))
        return report

    def save_artifact(
        self, folder: Path, context: Context, check: Callable[[verify.Verified], object]
    ) -> tuple[Path, Report]:
        """Download and verify the artifact, save it in `folder`, and return its path and report.

        Raise `Refused` if verification fails, or if the folder has a different file of that name.
        `check` is given the verified artifact before it is saved, and may refuse it too.
        """
        context.limits.enforce("cartridge_bytes", self.size, "The artifact's size")
        buffer = BytesIO()
        self._client.download(self._reference.repository, self.digest, self.size, buffer)
        data = buffer.getvalue()
        with located(str(self._reference)):
            verified = verify.load(data, context)
            self._require_matching_name(verified.coordinate)
            check(verified)
        # The file is named after its signed content, because the manifest's title is not signed.
        path = folder / verified.coordinate.file_name
        write_once(path, data)
        return path, verified.report

    def _require_matching_name(self, coordinate: Coordinate) -> None:
        """Raise `Refused` if the artifact is signed as another release than the reference names.

        Otherwise a registry could serve one validly signed artifact in the place of another.
        """
        refuse_errors(names.check_name(names.DOCUMENT_ID, coordinate.id, "id"))
        refuse_errors(names.check_name(names.VERSION, coordinate.version, "version"))
        if not _may_name(self._reference, coordinate):
            raise Refused(
                error("path-mismatch", f"It is signed as the {coordinate.kind} {coordinate}.")
            )


def _may_name(reference: Reference, coordinate: Coordinate) -> bool:
    """Return false if `reference` has a form that `push` gives, but names another release."""
    if RELEASE_TAG.fullmatch(reference.tag):
        return reference.tag == release_tag(coordinate)
    match = _ARTIFACT_REPOSITORY.fullmatch(reference.repository)
    version = reference.tag.replace("_", "+")
    return not match or (
        match.groups() == (KINDS[coordinate.kind].folder, coordinate.publisher, coordinate.id)
        and (version == coordinate.version or not names.is_valid(names.VERSION, version))
    )
