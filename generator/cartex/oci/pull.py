"""Get an Exchange, or one artifact, from a registry. Nothing lands until all of it has verified."""

import re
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
from cartex.oci.client import Client, ConnectionOptions
from cartex.oci.manifests import EXCHANGE_TYPE
from cartex.oci.reference import Reference
from cartex.oci.replies import bad_reply
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.files import located, write_once
from cartex.system.folders import replacing

_FOLDERS = "|".join(kind.folder for kind in KINDS.values())
_ARTIFACT_PLACE = re.compile(rf".*/({_FOLDERS})/([^/]+)/([^/]+)")


class Remote:
    """The one layer that a reference names."""

    def __init__(self, client: Client, at: Reference) -> None:
        self._client, self._at = client, at
        if (data := client.manifest(at)) is None:
            raise Unreachable(f"The registry has no {at}.")
        manifest = jsontext.parse(data)
        self.artifact_type = dig(manifest, "artifactType")
        self.digest, self.size = (dig(manifest, "layers", 0, key) for key in ("digest", "size"))
        if self.artifact_type not in (EXCHANGE_TYPE, *(k.media_type for k in KINDS.values())):
            found = quoted(self.artifact_type or dig(manifest, "config", "mediaType") or "an index")
            message = f"It is neither an Exchange nor an artifact, but {found}."
            raise Refused(error("kind-unknown", message, str(at)))
        if not names.is_valid(names.DIGEST, self.digest) or type(self.size) is not int:
            raise bad_reply("The manifest names no layer.", str(at))

    def save_exchange(self, out: Path, context: Context) -> Report:
        target = ExchangeFolder(out)
        context.limits.enforce("exchange_bytes", self.size, "The Exchange's size")

        def accept(signed: SignedRoot) -> None:
            refuse_errors(judge(signed.signature, context.policy, context.now).findings)
            target.require_successor(signed, context)

        with replacing(out.resolve()) as folder, TemporaryFile(dir=folder.parent) as archive:
            target.require_replaceable(context)
            self._client.download(self._at.repository, self.digest, self.size, archive)
            archive.seek(0)
            with located(str(self._at)):
                unpack(archive, folder, context, accept)
                report = ExchangeFolder(folder).verify(context)
                refuse_errors(errors_in(report.findings))
        return report

    def save_artifact(self, folder: Path, context: Context) -> tuple[Path, Report]:
        context.limits.enforce("cartridge_bytes", self.size, "The artifact's size")
        buffer = BytesIO()
        self._client.download(self._at.repository, self.digest, self.size, buffer)
        data = buffer.getvalue()
        with located(str(self._at)):
            verified = verify.load(data, context)
            self._require_named(verified.coordinate)
        # The name is the signed one. The manifest's title is anybody's word.
        path = folder / verified.coordinate.file_name
        write_once(path, data)
        return path, verified.report

    def _require_named(self, at: Coordinate) -> None:
        """A sound artifact under another's name is a swap."""
        refuse_errors(names.check_name(names.DOCUMENT_ID, at.id, "id"))
        refuse_errors(names.check_name(names.VERSION, at.version, "version"))
        place = _ARTIFACT_PLACE.fullmatch(self._at.repository)
        version = self._at.tag.replace("_", "+")
        if place and (
            place.groups() != (KINDS[at.kind].folder, at.publisher, at.id)
            or (names.is_valid(names.VERSION, version) and version != at.version)
        ):
            raise Refused(error("path-mismatch", f"It is signed as the {at.kind} {at}."))


def pull(
    at: Reference, out: Path, access: ConnectionOptions, context: Context
) -> tuple[Path, Report]:
    with Client(at.host, access) as client:
        remote = Remote(client, at)
        if remote.artifact_type == EXCHANGE_TYPE:
            return out, remote.save_exchange(out, context)
        return remote.save_artifact(out, context)
