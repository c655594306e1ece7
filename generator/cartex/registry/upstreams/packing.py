"""Make the unsigned cartridge of an upstream's skill or plugin, with its origin and licence.

This module reads the files of a fetched commit, and writes nothing.
"""

from pathlib import PurePosixPath

from cartex.author.assemble import UnsignedCartridge, check_draft, draft_of
from cartex.author.cartridge_file import Draft
from cartex.author.conform import portable_path
from cartex.author.pack import PackOptions, located_in_plugin, member_inputs
from cartex.core.artifacts.cartridge.origin import LICENSES, AuthorSignature, Origin, Provenance
from cartex.core.artifacts.cartridge.scan import secret_finding
from cartex.core.base.findings import Finding, refuse_errors, warning
from cartex.core.base.timestamps import format_time
from cartex.core.reports import Identity
from cartex.core.review.secrets.scan import scan_file
from cartex.registry.upstreams.members import UpstreamCommit, UpstreamMember
from cartex.system import clock
from cartex.system.certificates import parse_roots
from cartex.system.files import located
from cartex.system.signed_folder import require_signed_folder

_PLACEHOLDER_PUBLISHER = "local.upstream"
"""Signing replaces it. It also keeps the repository's own settings from choosing a publisher."""


def pack_for_republishing(
    commit: UpstreamCommit, member: UpstreamMember, cartridge_id: str
) -> UnsignedCartridge:
    """Pack one member. Raise `Refused` if it is incomplete, unfit, or lacks a required signature."""
    upstream, path = commit.upstream, member.record.path
    refuse_errors(commit.files.omitted_under(member.packable.folder.prefix))
    signature, findings = _author_signature(commit, path)
    options = PackOptions(Identity(_PLACEHOLDER_PUBLISHER, cartridge_id), waivers=upstream.waivers)
    inputs = member_inputs(commit.collection, member.packable, options)
    with located_in_plugin(inputs, member.packable):
        draft, notes = draft_of(inputs, clock.stamp())
    draft.meta |= Provenance(Origin(upstream.url, path, commit.files.commit), signature).to_meta()
    findings += _add_license(draft, commit, path)
    with located_in_plugin(inputs, member.packable):
        checked = check_draft(draft, inputs, warn_of_unused_waivers=False)
    findings += (each for each in (*notes, *checked.findings) if each.severity == "warning")
    return checked._replace(findings=findings)


def _author_signature(
    commit: UpstreamCommit, path: str
) -> tuple[AuthorSignature | None, list[Finding]]:
    """Check the folder's own signature, if the upstream's settings require one."""
    if commit.upstream.certificate is None:
        return None, []
    roots = parse_roots(commit.upstream.certificate.encode())
    with located(path):
        checked = require_signed_folder(commit.files.folder / path, roots)
    signature = AuthorSignature.read(
        {
            "signer": checked.signer,
            "subject": checked.subject,
            "root": checked.root,
            "expiresAt": format_time(checked.expires_at),
            "unsignedPaths": list(checked.unsigned_paths),
        }
    )
    return signature, [finding.within(path) for finding in checked.findings]


def _add_license(draft: Draft, commit: UpstreamCommit, path: str) -> list[Finding]:
    """Name the licence, and add the text of any licence file that lies above the folder."""
    for file in map(PurePosixPath, commit.licenses.nearest(path)):
        if str(file.parent) != path:
            data = commit.collection.tree.files[str(file)].read()
            refuse_errors(secret_finding(m, str(file), None) for m in scan_file(str(file), data))
            draft.files[LICENSES + portable_path(file.name)] = data
    if name := commit.licenses.license_of(path, draft.meta.get("acx.license")):
        draft.meta["acx.license"] = name
        return []
    message = "It names no licence, and no licence file applies. Check that you may republish it."
    return [warning("license-missing", message, path)]
