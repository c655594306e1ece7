"""List what one state of a registry holds, so that the gate can compare two states.

Each kind of effect has a function in `EFFECT_KINDS` that lists its items. To add a kind, write such
a function and add its row. The JSON, the summary and the annotations follow.

This module only reads the gate's temporary checkouts.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cartex.core.base.digests import digest_of, sha256_hex
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import CartexError
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import plain
from cartex.gate.policy import policy_folders, policy_path
from cartex.gate.state import RegistryState
from cartex.registry.keyring import KEYS_FILE, TRUST_FILE
from cartex.registry.layout import CONFIG_FILE, TEMPLATES, UPSTREAMS, UPSTREAMS_FILE
from cartex.registry.ledger import ACX_STATUS_FILE, CARTEX_STATUS_FILE
from cartex.registry.levels import LEVELS, read_document
from cartex.registry.upstreams.listing import read_upstreams
from cartex.registry.upstreams.synced import STATE_FILE, SyncedFolder, SyncState
from cartex.system.policies import POLICY_FILE
from cartex.system.settings import read_toml

_THE_PIPELINE = "the pipeline"


class Item(NamedTuple):
    """One thing that a registry holds, such as a key."""

    subject: str
    values: JsonObject
    where: str = ""
    files: tuple[str, ...] = ()
    """The files or folders of the registry whose change an effect on this item accounts for."""
    headline: str | None = None
    """A sentence that says what the item becomes, if the usual one is not clear enough."""
    is_implied: bool = False
    """Whether it comes and goes with another item, so that only a change to it is an effect."""


class EffectKind(NamedTuple):
    """One kind of effect."""

    title: str
    """The heading in the summary."""
    items: Callable[[RegistryState], Iterable[Item]]
    routine: tuple[str, ...] = ()
    """The changes, such as "added", that need no warning."""


def _keys(state: RegistryState) -> Iterator[Item]:
    for entry in state.registry.keyring.registry.keys:
        values = entry.to_json()
        for repeated in ("keyid", "publicKeyPem", "algorithm"):
            del values[repeated]
        where = TRUST_FILE if entry.namespace_proof else KEYS_FILE
        subject = f"key {entry.keyid} of {entry.publisher_id}"
        yield Item(subject, values, where, (TRUST_FILE, KEYS_FILE))
    if state.recovery_key and (name := state.registry.config.recovery_key):
        values = {"keyid": state.recovery_key.keyid}
        where = Path(os.path.normpath(name)).as_posix()
        yield Item("recovery key", values, where, (where,))


def _rotations(state: RegistryState) -> Iterator[Item]:
    for path, rotation in state.registry.keyring.rotations.items():
        kind, _, name = rotation.subject.partition(":")
        old, new = rotation.old.keyid, rotation.new.keyid
        values = {"from": old, "to": new, "signedAt": rotation.signed_at}
        if kind == "publisher":
            noun, headline = "rotation", f"A key of {name} names a successor."
        else:
            noun = "handover"
            headline = "A handover passes the Exchange to a key that the pipeline must then use."
            values |= {"recovery": rotation.recovery.keyid} if rotation.recovery else {}
        yield Item(f"{noun} {path}", {"of": rotation.subject} | values, path, (path,), headline)


def _owners(state: RegistryState) -> Iterator[Item]:
    """Yield who may sign under each publisher's name, and who signed each artifact last."""
    registry = state.registry
    signers = [
        (entry.publisher_id, entry.keyid)
        for entry in registry.keyring.registry.keys
        if entry.is_current(registry.context.now)
    ]
    names = {registry.config.publisher, *registry.config.source_publishers}
    signers += [(name, _THE_PIPELINE) for name in names if name]
    for name, keyids in adjacency(signers).items():
        yield Item(f"publisher {name}", {"signers": sorted(keyids)})
    for series in state.survey.versions:
        current = state.survey.current(series)
        keyid = state.signer_of(current)
        values = {"signer": _THE_PIPELINE if keyid in (None, state.pipeline_keyid) else keyid}
        subject = f"{current.kind} {current.owner}"
        yield Item(subject, values, state.path_of(current), is_implied=True)


def _settings(state: RegistryState) -> Iterator[Item]:
    for name, value in state.registry.config.model_dump(mode="json").items():
        yield Item(f"setting {name}", {"value": value}, CONFIG_FILE, (CONFIG_FILE,))
    for file in state.registry.root.glob("*.toml"):
        if file.name not in (CONFIG_FILE, UPSTREAMS_FILE, POLICY_FILE):
            yield from _toml_values(state, file.name)


def _policy(state: RegistryState) -> Iterator[Item]:
    for folder in policy_folders(state.checkout):
        if state.checkout.holds(folder / POLICY_FILE):
            yield from _toml_values(state, policy_path(state.checkout, folder))


def _toml_values(state: RegistryState, name: str) -> Iterator[Item]:
    """Yield each value in a TOML file. A file that can't be read is reported as a changed file."""
    try:
        content = read_toml(state.registry.root / name)
        table = json.loads(json.dumps(content, default=str, allow_nan=False))  # Dates become text.
    except (CartexError, OSError, ValueError):
        return
    for key, value in table.items():
        values = value if isinstance(value, dict) else {"value": value}
        subject = f"table [{key}]" if isinstance(value, dict) else f"setting {key}"
        yield Item(f"{subject} of {name}", values, name, (name,))


def _upstreams(state: RegistryState) -> Iterator[Item]:
    """Yield each upstream's settings. A list that can't be read is reported as a changed file."""
    with suppress(CartexError):
        for name, upstream in read_upstreams(state.registry.root).items():
            values = upstream.model_dump(exclude_defaults=True)
            if upstream.certificate:
                values["certificate"] = digest_of(upstream.certificate.encode())
            yield Item(f"upstream {name}", values, UPSTREAMS_FILE, (UPSTREAMS_FILE,))


def _sync_states(state: RegistryState) -> Iterator[tuple[str, SyncState]]:
    with suppress(CartexError):
        for name in read_upstreams(state.registry.root):
            if synced := SyncedFolder(state.registry.root, name).read_state():
                yield name, synced


def _upstream_commits(state: RegistryState) -> Iterator[Item]:
    for name, synced in _sync_states(state):
        path = f"{UPSTREAMS}/{name}/{STATE_FILE}"
        yield Item(f"commit of {name}", {"commit": synced.commit}, path, (path,))


def _not_republished(state: RegistryState) -> Iterator[Item]:
    """Yield each skill and plugin that a sync refused, or found to be gone."""
    for name, synced in _sync_states(state):
        for cartridge_id, member in synced.members.items():
            subject, source = (
                f"{member.kind} {cartridge_id}",
                f"{UPSTREAMS}/{name}/{cartridge_id}.acx",
            )
            values: JsonObject = {"path": member.path}
            if member.errors:
                values["errors"] = [str(each.to_finding()) for each in member.errors]
                headline = f"The {subject} of {name} is refused."
                yield Item(f"refusal of {subject}", values, UPSTREAMS_FILE, headline=headline)
            elif not member.fingerprint:
                headline = f"The {subject} is gone from {name}, or excluded. Its releases stay."
                yield Item(f"absence of {subject}", values, source, (source,), headline)


def _statuses(state: RegistryState) -> Iterator[Item]:
    ledger, from_sources = state.survey.ledger, state.statuses_from_sources()
    for coordinate in state.releases.keys() | ledger.entries.keys():
        entry, source = ledger.entries.get(coordinate), from_sources.get(coordinate)
        values = ledger.lifecycle(coordinate).to_json()
        if entry and entry.takedown:
            values |= {"status": "taken down", "digest": entry.artifact.digest}
        files = (source,) if source else (ACX_STATUS_FILE, CARTEX_STATUS_FILE)
        headline = f"{coordinate} becomes {values['status']}."
        where = source or coordinate.registry_path
        subject = f"{coordinate.kind} {coordinate}"
        yield Item(subject, values, where, files, headline, is_implied=entry is None)


def _levels(state: RegistryState) -> Iterator[Item]:
    for coordinate, release in state.survey.releases.items():
        for credential, level in zip(release.credentials, release.levels, strict=True):
            name = sha256_hex(jsontext.compact(credential))[:24]
            yield Item(f"level {name} of {coordinate}", plain(level), state.path_of(coordinate))
    for file in (state.registry.root / LEVELS).glob("[!.]*.json"):
        path, document = f"{LEVELS}/{file.name}", read_document(file)
        values = {key: document.get(key) for key in ("type", "id", "issuer")}
        yield Item(f"document {path}", values, path, (path,))


def _releases(state: RegistryState) -> Iterator[Item]:
    for coordinate, release in state.releases.items():
        path = state.path_of(coordinate)
        keyid = state.signer_of(coordinate)
        # A digest covers the time of packing, so the real pipeline's will differ from the trial's.
        digest = {"digest" if keyid else "trialDigest": release.digest}
        values = digest | {"signer": keyid or _THE_PIPELINE}
        yield Item(f"{coordinate.kind} {coordinate}", values, path, (path,))


def _current_versions(state: RegistryState) -> Iterator[Item]:
    for series in state.survey.versions:
        current = state.survey.current(series)
        is_withdrawn = state.survey.releases[current].lifecycle.status == "withdrawn"
        values = {"version": None if is_withdrawn else current.version}
        yield Item(f"current {current.kind} {current.owner}", values, is_implied=True)


def _templates(state: RegistryState) -> Iterator[Item]:
    for template in state.survey.templates:
        for name, text in template.files.items():
            path = f"{TEMPLATES}/{template.id}/{name}"
            yield Item(f"unsigned file {path}", {"digest": digest_of(text.encode())}, path, (path,))


EFFECT_KINDS = {
    "key": EffectKind("Keys", _keys),
    "rotation": EffectKind("Rotations and handovers", _rotations),
    "owner": EffectKind("Owners", _owners),
    "setting": EffectKind("Settings", _settings),
    "policy": EffectKind("Policy", _policy),
    "upstream": EffectKind("Upstreams", _upstreams),
    "sync": EffectKind("Upstreams' commits", _upstream_commits, routine=("added", "changed")),
    "skipped": EffectKind("Not republished", _not_republished, routine=("removed",)),
    "status": EffectKind("Statuses", _statuses),
    "level": EffectKind("Levels", _levels),
    "release": EffectKind("Releases", _releases, routine=("added",)),
    "current": EffectKind("Current versions", _current_versions, routine=("changed",)),
    "template": EffectKind("Templates", _templates),
}
"""The kinds that come from comparing two states, by their names in JSON."""
