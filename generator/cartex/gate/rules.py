"""The gate's rules: the changes that no pull request has the right to make.

Each function in `RULES` compares the base with the merge, and yields an error for each such change.
It judges by the base's keys and settings, so that a pull request can't approve itself. Changes that
only the operator's review can approve, such as a new key, are effects and not errors.

This module reads the gate's temporary checkouts, and writes only in the gate's temporary folder.
"""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.findings import Finding, Refused, error, errors_in, warning
from cartex.core.level.check import check_level
from cartex.core.parsing.paths import collisions, fold
from cartex.core.policy.subject import Subject
from cartex.core.trust.registry import COMPROMISE, TrustedKey
from cartex.gate.identity import check_exchange_identity
from cartex.gate.pull_request import IMMUTABLE_FOLDERS, PullRequest, published_changed
from cartex.gate.state import RegistryState
from cartex.gate.upstreams import check_origins
from cartex.registry.admission import property_faults
from cartex.registry.keyring import KEYS_FILE, ROTATIONS, TRUST_FILE, rotation_path
from cartex.registry.layout import (
    CONFIG_FILE,
    SOURCES,
    TEMPLATES,
    UPSTREAMS,
    UPSTREAMS_FILE,
    Registry,
)
from cartex.registry.ledger import ACX_STATUS_FILE, CARTEX_STATUS_FILE
from cartex.registry.levels import LEVELS
from cartex.registry.pipelines import FILES
from cartex.registry.takedowns import TAKEDOWNS_FILE, Takedowns
from cartex.system.files import read_input
from cartex.system.policies import POLICY_FILE

_TOP_LEVEL_NAMES = frozenset(
    (CONFIG_FILE, KEYS_FILE, TRUST_FILE, ACX_STATUS_FILE, CARTEX_STATUS_FILE, SOURCES, TEMPLATES)
) | {TAKEDOWNS_FILE, POLICY_FILE, UPSTREAMS, UPSTREAMS_FILE, *IMMUTABLE_FOLDERS}


class Comparison:
    """The registry as the pipeline would leave it, without the pull request and with it."""

    def __init__(self, base: RegistryState, merged: RegistryState, temporary_folder: Path) -> None:
        self.base, self.merged, self.now = base, merged, base.registry.context.now
        self.arrivals = [
            coordinate
            for coordinate, release in sorted(merged.releases.items())
            if coordinate not in base.releases or base.releases[coordinate].file != release.file
            if coordinate.registry_path not in base.committed_files
        ]
        """The releases that only the merge has, or makes from a source with other content."""
        folder = temporary_folder / "rules"
        folder.mkdir()
        for file in filter(Path.is_file, base.registry.root.iterdir()):
            shutil.copyfile(file, folder / file.name)
        for name in (ROTATIONS, LEVELS):
            (folder / name).mkdir(exist_ok=True)
            for file in filter(Path.is_file, (merged.registry.root / name).glob("*.json")):
                shutil.copyfile(file, folder / name / file.name)
        self.rules = Registry(folder)
        """The base's settings and keys, with the merge's rotations and levels, which are signed."""


def check_paths(pull_request: PullRequest) -> Iterator[Finding]:
    """Refuse new paths that the gate can't read, or that the pipeline would read in another way."""
    base, merged = pull_request.base, pull_request.merged
    for unreadable in merged.unreadable:
        finding = unreadable.finding
        if unreadable not in base.unreadable:
            yield finding
        elif finding.code == "link-outside":
            message = "The base has this too. What it leads to was not checked."
            yield warning(finding.code, message, finding.where)
    changed = [path for path in pull_request.changed_paths if path in merged.entries]
    added = {merged.in_registry(path) for path in changed if path not in base.entries}
    paths = [where for path in merged.entries if (where := merged.in_registry(path))]
    for first, second in collisions(sorted(paths, key=added.__contains__)):
        if second in added:
            yield error("name-collision", f"It differs from {first} only by letter case.", second)
    for name in sorted({path.partition("/")[0] for path in added if path} - _TOP_LEVEL_NAMES):
        if fold(name) in _TOP_LEVEL_NAMES:
            message = f"Only some systems would read it as {fold(name)}. Rename it."
            yield error("file-misnamed", message, name)
    for out in _output_folders(merged.root):
        for path in changed:
            if f"{path}/".startswith(f"{out}/") or out.startswith(f"{path}/"):
                message = f"The pipeline builds into {out}, and {path} is in its way. Remove it."
                yield error("output-exists", message)


def _output_folders(repository: Path) -> Iterator[str]:
    """Yield the folders into which the pipelines that `cartex init` wrote build the Exchange."""
    for path in (path for files in FILES.values() for path in files.values()):
        file = repository / path
        if file.is_file() and file.resolve().is_relative_to(repository):
            text = file.read_text(errors="replace")
            yield from re.findall(r"cartex build [^\n]{0,200}?--out ([\w./-]+)", text)


def _published_files(comparison: Comparison) -> Iterator[Finding]:
    """Refuse a changed or deleted published file, and a new file for a taken-down release."""
    before, after = comparison.base.committed_files, comparison.merged.committed_files
    ledger = comparison.merged.committed_ledger
    taken_down = {each.registry_path for each in ledger.entries if ledger.is_taken_down(each)}
    for path, digest in sorted(before.items()):
        if path in after and after[path] != digest:
            yield published_changed(path, "changed")
        elif path not in after and path not in taken_down:
            yield published_changed(path, "deleted")
    for path in sorted(taken_down & (after.keys() - before.keys())):
        yield error("coordinate-taken-down", "This version was taken down for good.", path)


def _takedowns(comparison: Comparison) -> Iterator[Finding]:
    """Refuse to undo a takedown, or to change which content it is about."""
    after = comparison.merged.survey.ledger.entries
    for coordinate, old in comparison.base.survey.ledger.entries.items():
        new = after.get(coordinate)
        if old.takedown and not (new and new.takedown and new.artifact == old.artifact):
            message = f"The takedown of {coordinate} is final."
            yield error("coordinate-taken-down", message, CARTEX_STATUS_FILE)


def _takedown_records(comparison: Comparison) -> Iterator[Finding]:
    """Refuse to forget what a taken-down release held, which would let it be signed again."""
    base, merged = comparison.base, comparison.merged
    after = Takedowns(merged.registry, merged.survey.ledger).records
    with suppress(Refused):  # A pull request may repair the base's file.
        for coordinate, record in Takedowns(base.registry, base.survey.ledger).records.items():
            if after.get(coordinate) != record:
                message = f"The record of what {coordinate} held can't be changed or removed."
                yield error("coordinate-taken-down", message, TAKEDOWNS_FILE)


def _keys(comparison: Comparison) -> Iterator[Finding]:
    """Refuse to undo or soften a revocation, and to give a key to another publisher."""
    after = comparison.merged.registry.keyring.registry
    for old in comparison.base.registry.keyring.registry.keys:
        new, where = after.find(old.keyid), TRUST_FILE if old.namespace_proof else KEYS_FILE
        if old.is_revoked and not (new and _is_revoked_as_firmly(old, new)):
            message = f"{old.keyid} was revoked for good. That can't be undone or softened."
            yield error("key-revoked", message, where)
        if new and new.publisher_id != old.publisher_id:
            message = f"{old.keyid} belongs to {old.publisher_id}, not to {new.publisher_id}."
            yield error("publisher-mismatch", message, where)


def _is_revoked_as_firmly(old: TrustedKey, new: TrustedKey) -> bool:
    if COMPROMISE in (old.revocation_reason, new.revocation_reason):
        return new.revocation_reason == COMPROMISE
    if old.revoked_at and new.revoked_at:
        return datetime.fromisoformat(new.revoked_at) <= datetime.fromisoformat(old.revoked_at)
    return new.is_revoked and new.revoked_at is None  # Without a date, it holds for all time.


def _rotations(comparison: Comparison) -> Iterator[Finding]:
    """Check each new rotation, a key's signed statement that names its successor.

    A publisher's key that is revoked by now can't name one, whatever date the statement gives.
    """
    base_keyring = comparison.base.registry.keyring
    for path, rotation in comparison.merged.registry.keyring.rotations.items():
        kind, _, name = rotation.subject.partition(":")
        if path in base_keyring.rotations:
            continue
        if path != rotation_path(rotation):
            yield error("path-mismatch", f"Move this rotation to {rotation_path(rotation)}.", path)
        if kind != "publisher":
            continue
        if not comparison.rules.keyring.accepts(name, rotation.old.keyid, comparison.now):
            message = f"It is signed by {rotation.old.keyid}, which is not a current key of {name}."
            yield error("key-not-accepted", message, path)
            continue
        # The base knows the listed keys. The other keyring also knows the new rotations' claims.
        for keyring in (base_keyring, comparison.rules.keyring):
            yield from (fault.within(path) for fault in keyring.rotation_faults(rotation))


def _signed_releases(comparison: Comparison) -> Iterator[Finding]:
    """Refuse a new release that is signed by a key which the base doesn't accept."""
    for coordinate in comparison.arrivals:
        keyid, publisher = comparison.merged.signer_of(coordinate), coordinate.publisher
        if keyid and not comparison.rules.keyring.accepts(publisher, keyid, comparison.now):
            message = (
                f"It is signed by {keyid}, which the base doesn't accept for {publisher}. "
                "The operator must first merge `cartex trust add`, "
                "or an accepted key must sign `cartex trust rotate`."
            )
            yield error("key-not-accepted", message, comparison.merged.path_of(coordinate))


def _sources(comparison: Comparison) -> Iterator[Finding]:
    """Refuse a source that acts for a publisher whom the base doesn't let the pipeline act for.

    A source acts by being signed, and by setting a status. A folder that only repeats a release does
    neither yet, but the pipeline would sign its next version.
    """
    base, merged, config = comparison.base, comparison.merged, comparison.rules.config
    acts = [
        (merged.path_of(each), each) for each in comparison.arrivals if not merged.signer_of(each)
    ]
    acts += [
        (path, each)
        for each, path in merged.statuses_from_sources().items()
        if base.survey.ledger.entries.get(each) != merged.survey.ledger.entries.get(each)
    ]
    known = {
        (path, each.coordinate.series) for path, each in base.sources.items() if each.coordinate
    }
    acts += [
        (path, each.coordinate)
        for path, each in merged.sources.items()
        if each.coordinate and each.source.is_dir() and (path, each.coordinate.series) not in known
    ]
    for path, coordinate in acts:
        if coordinate.publisher not in (config.publisher, *config.source_publishers):
            message = (
                f"The pipeline would act on it as {coordinate.publisher}. "
                f"The operator must first list that name under source_publishers in {CONFIG_FILE}."
            )
            yield error("key-not-accepted", message, path)


def _properties(comparison: Comparison) -> Iterator[Finding]:
    """Refuse a new plan or workflow whose failure only the pull request's settings allow."""
    merged = comparison.merged
    for coordinate in filter(merged.registry.config.allows_failing, comparison.arrivals):
        properties = merged.releases[coordinate].properties
        for fault in property_faults(properties, coordinate, comparison.rules.config):
            yield fault.within(merged.path_of(coordinate))


def _policy(comparison: Comparison) -> Iterator[Finding]:
    """Refuse to publish or reactivate a release that only the pull request's policy allows.

    A violation that already stops the base's build is left out, so that an exception can repair it.
    """
    base, merged = comparison.base, comparison.merged
    arrivals = set(comparison.arrivals)
    offered = [
        release
        for coordinate, release in merged.survey.releases.items()
        if release.lifecycle.status != "withdrawn"
        and (coordinate in arrivals or base.survey.ledger.is_withdrawn(coordinate))
    ]
    if not offered or not (policies := base.policies()):
        return
    advice = "That is the base's policy: the operator must first merge the change to it."
    for release in offered:
        artifact = read_artifact(read_input(merged.registry.path_of(release.coordinate)))
        subject = Subject.of_artifact(artifact, release.report, source=None)
        for fault in errors_in(policies.check(subject, comparison.now)):
            located = fault.within(merged.path_of(release.coordinate))
            if located not in base.errors:
                yield error(located.code, f"{located.message} {advice}", located.where)


def _levels(comparison: Comparison) -> Iterator[Finding]:
    """Refuse a new level credential that only the pull request's keys or settings prove."""
    for coordinate, release in comparison.merged.survey.releases.items():
        old = comparison.base.survey.releases.get(coordinate)
        for credential, level in zip(release.credentials, release.levels, strict=True):
            if level.state != "proven" or (old and credential in old.credentials):
                continue
            if check_level(credential, release.report, comparison.rules.context).state != "proven":
                message = (
                    f"The base doesn't accept levels from {level.issuer}. The operator must first "
                    f"merge its key, and its name under level_issuers in {CONFIG_FILE}."
                )
                yield error("key-not-accepted", message, comparison.merged.path_of(coordinate))


RULES: tuple[Callable[[Comparison], Iterator[Finding]], ...] = (
    _published_files,
    _takedowns,
    _takedown_records,
    _keys,
    _rotations,
    lambda comparison: check_exchange_identity(comparison.base, comparison.merged),
    _signed_releases,
    _sources,
    lambda comparison: check_origins(comparison.base, comparison.merged, comparison.arrivals),
    _properties,
    _policy,
    _levels,
)
"""Every rule that needs the two states of the registry."""
