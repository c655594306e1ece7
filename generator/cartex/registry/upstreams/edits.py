"""Tell which members a new commit edits, so that a sync needn't write out the whole repository.

Most commits only edit files in folders that are known. Anything that could change which members
there are, or could reach one from outside its folder, gets the full search. This module does no I/O.
"""

from collections import Counter
from typing import NamedTuple

from cartex.author.discover import SETTINGS_FILE
from cartex.author.licenses import is_license_name
from cartex.author.plugins.find import may_declare_plugins
from cartex.registry.upstreams.synced import SyncedMember
from cartex.system.git_export import CommittedFile

Listing = dict[str, CommittedFile]


class Edits(NamedTuple):
    """The members that a commit edits, by id, and the files from which they can be packed."""

    members: dict[str, SyncedMember]
    files: Listing


def find_edits(old: Listing, new: Listing, members: dict[str, SyncedMember]) -> Edits | None:
    """Return what was edited among the old commit's `members`, or None if all must be searched."""
    changed = old.items() ^ new.items()
    skill_files = [path for path in new if _name(path).lower() == "skill.md"]
    if skill_files != [path for path in old if _name(path).lower() == "skill.md"]:
        return None
    if any(_is_shared(path) or not file.is_regular for path, file in changed):
        return None
    prefixes = {each: _prefix(member.path) for each, member in members.items()}
    all_prefixes = tuple(prefixes.values())
    for path, file in new.items():
        if _name(path) == SETTINGS_FILE:
            return None
        if file.is_link and (_is_shared(path) or _overlaps(f"{path}/", all_prefixes)):
            return None
    # Of identical copies only one is a member. An edit to either can make two members of them.
    skill_folders = [path.rpartition("/")[0] for path in skill_files]
    name_uses = Counter(map(_name, skill_folders))
    copies = tuple(_prefix(folder) for folder in skill_folders if name_uses[_name(folder)] > 1)
    if any(path.startswith(copies) for path, _ in changed):
        return None
    edited = {
        each: members[each]
        for each, prefix in prefixes.items()
        if any(path.startswith(prefix) for path, _ in changed)
    }
    wanted = tuple(prefixes[each] for each in edited)
    return Edits(
        edited, {p: file for p, file in new.items() if p.startswith(wanted) or _is_shared(p)}
    )


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _prefix(folder: str) -> str:
    return "" if folder in ("", ".") else f"{folder}/"


def _overlaps(prefix: str, others: tuple[str, ...]) -> bool:
    return prefix.startswith(others) or any(other.startswith(prefix) for other in others)


def _is_shared(path: str) -> bool:
    """Return whether the file can affect a member that doesn't hold it."""
    name = _name(path)
    return name == SETTINGS_FILE or is_license_name(name) or may_declare_plugins(path)
