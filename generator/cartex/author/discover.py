"""Find the skills among the files of a publisher's folder. A skill is a folder with a SKILL.md.

Each skill is found once, however many links and copies lead to it. This module reads files to
compare copies, and writes nothing.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from cartex.author.tree import SourceFile, SourceTree, UnusableEntry, left_out
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.findings import Finding, info, warning

SETTINGS_FILE = "cartridge.toml"


@dataclass(frozen=True, slots=True)
class SkillFolder:
    """The files of one skill, before any of them is parsed."""

    prefix: str
    """The folder's path in the tree with a final slash, or "" for the tree's root."""
    name: str
    """The folder's name, which may differ from the name in SKILL.md."""
    instructions: str
    """The name of its SKILL.md, in the letter case that it has on disk."""
    files: dict[str, SourceFile]
    """Its files, by their paths relative to the folder."""
    findings: list[Finding]
    """What to report when it is packed, such as broken links and files that are left out."""


def _is_instructions(path: str) -> bool:
    return path.rpartition("/")[2].lower() == SKILL_FILE.lower()


def _prefix(path: str) -> str:
    """Return the folder part of `path` with its final slash, or "" if it has none."""
    return path[: path.rfind("/") + 1]


def _ancestors(path: str) -> list[str]:
    """Return the prefixes of the folders that hold `path`, outermost first."""
    return ["", *(path[: i + 1] for i, char in enumerate(path[:-1]) if char == "/")]


def find_skills(tree: SourceTree) -> tuple[list[SkillFolder], list[Finding]]:
    """Return the skills, sorted by path, and the findings that belong to none of them.

    A skill inside another is not listed, because it is packed as part of the outer one.
    """
    skill_files: dict[str, str] = {}  # Maps each skill's prefix to the path of its SKILL.md.
    for path in filter(_is_instructions, tree.files):
        # The paths are sorted, so SKILL.md is chosen over skill.md.
        skill_files.setdefault(_prefix(path), path)
    outermost = [
        prefix
        for prefix in skill_files
        if not prefix or skill_files.keys().isdisjoint(_ancestors(prefix))
    ]
    paths = list(tree.files)
    unlinked = {tree.files[path].real for path in skill_files.values() if not tree.is_linked(path)}

    def preference(prefix: str) -> tuple[bool, bool, str]:
        """Sort real folders before links, and visible before hidden. The first copy is kept."""
        return tree.is_linked(skill_files[prefix]), prefix.startswith("."), prefix

    skills: list[SkillFolder] = []
    by_file_sizes: dict[tuple[int, ...], list[SkillFolder]] = {}
    links, copies = [], []
    for prefix in sorted(outermost, key=preference):
        # The paths that start with the prefix are next to each other in the sorted list.
        members = paths[bisect_left(paths, prefix) : bisect_left(paths, prefix + "\U0010ffff")]
        if tree.files[skill_files[prefix]].real in unlinked and all(map(tree.is_linked, members)):
            links.append(prefix)
            continue
        skill = _skill_folder(tree, prefix, skill_files[prefix], members)
        # Only skills whose files have the same sizes need to be read and compared.
        similar = by_file_sizes.setdefault(tuple(file.size for file in skill.files.values()), [])
        if any(_is_copy(skill, other) for other in similar):
            copies.append(prefix)
        else:
            similar.append(skill)
            skills.append(skill)

    findings = [
        *left_out(links, "the link's target is packed", "linked skill"),
        *left_out(copies, "identical to one that is packed", "repeated skill"),
    ]
    findings += [
        _report_outside_skills(tree, path, entry)
        for path, entry in tree.unusable.items()
        if skill_files.keys().isdisjoint(_ancestors(path))
    ]
    # Files outside skills are not packed, but a missing folder or a link may stand for a skill.
    findings += [
        replace(finding, severity="warning") if finding.severity == "error" else finding
        for finding in tree.checkout_findings(
            lambda path: path not in tree.files and skill_files.keys().isdisjoint(_ancestors(path))
        )
    ]
    return sorted(skills, key=lambda skill: skill.prefix), findings


def _report_outside_skills(tree: SourceTree, path: str, entry: UnusableEntry) -> Finding:
    """Return the finding for an unusable entry that belongs to no skill.

    It is an error only for a link out of the tree that may lead to a skill, because the publisher
    probably expects that skill to be packed.
    """
    target = tree.root / path
    may_be_skill = _is_instructions(path) or target.is_dir()
    if entry.leads_outside and may_be_skill and target.exists():
        return entry.finding
    return warning("left-out", f"Left out. {entry.finding.message}", path)


def _skill_folder(
    tree: SourceTree, prefix: str, skill_file: str, members: list[str]
) -> SkillFolder:
    files = {path.removeprefix(prefix): tree.files[path] for path in members}
    findings = tree.findings_under(prefix)
    files.pop(SETTINGS_FILE, None)  # It describes the cartridge, and is no part of the skill.
    findings += [
        info("skill-nested", "This skill lies inside another, and is packed as part of it.", path)
        for path in members
        if _is_instructions(path) and _prefix(path) != prefix
    ]
    name = PurePosixPath(prefix).name or tree.root.name
    return SkillFolder(prefix, name, skill_file.removeprefix(prefix), files, findings)


def _is_copy(one: SkillFolder, other: SkillFolder) -> bool:
    """Return whether two skills have equal files, and the same folder name or real SKILL.md."""

    def content(skill: SkillFolder) -> dict[str, tuple[bool, bytes]]:
        return {path: (file.executable, file.read()) for path, file in skill.files.items()}

    share_skill_file = one.files[one.instructions].real == other.files[other.instructions].real
    return (share_skill_file or one.name == other.name) and content(one) == content(other)


def outside_skills(tree: SourceTree, skills: list[SkillFolder], used: set[str]) -> list[Finding]:
    """Return a note that lists what belongs to no skill and is not among the `used` paths.

    A folder of which nothing is packed is listed in place of its files.
    """
    skill_prefixes = {_prefix(path) for path in tree.files if _is_instructions(path)}
    partly_packed = {parent for skill in skills for parent in _ancestors(skill.prefix)}
    partly_packed |= {parent for path in (*used, *skill_prefixes) for parent in _ancestors(path)}
    unused = set()
    for path in (*tree.files, *tree.ignored, *tree.earlier_output):
        ancestors = _ancestors(path)
        if path not in used and skill_prefixes.isdisjoint(ancestors):
            unused_folders = (parent for parent in ancestors[1:] if parent not in partly_packed)
            unused.add(next(unused_folders, path))
    return left_out(list(unused), "outside every skill")
