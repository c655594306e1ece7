"""Find the skills in a tree: each once, however many links and copies lead to it."""

from bisect import bisect_left
from dataclasses import dataclass
from pathlib import PurePosixPath

from cartex.author.tree import SourceFile, Tree, left_out
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.findings import Finding, info, warning

SETTINGS_FILE = "cartridge.toml"


@dataclass(frozen=True, slots=True)
class SkillFolder:
    prefix: str
    """Its place in the tree: empty, or ending in a slash."""
    name: str
    """The folder's own."""
    instructions: str
    """SKILL.md, in the letter case it has."""
    files: dict[str, SourceFile]
    findings: list[Finding]


def _is_instructions(path: str) -> bool:
    return path.rpartition("/")[2].lower() == SKILL_FILE.lower()


def _prefix(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _ancestors(path: str) -> list[str]:
    """The prefixes of the folders that hold `path`, outermost first."""
    return ["", *(path[: i + 1] for i, char in enumerate(path[:-1]) if char == "/")]


def find_skills(tree: Tree) -> tuple[list[SkillFolder], list[Finding]]:
    """A skill inside another stays there, as part of it."""
    heads: dict[str, str] = {}
    for path in filter(_is_instructions, tree.files):
        heads.setdefault(_prefix(path), path)  # Sorted, so SKILL.md comes before skill.md.
    outermost = [p for p in heads if not p or not any(above in heads for above in _ancestors(p))]
    paths = list(tree.files)
    real_heads = {tree.files[head].real for head in heads.values() if not tree.is_linked(head)}

    skills: list[SkillFolder] = []
    by_size: dict[tuple[int, ...], list[SkillFolder]] = {}
    aliases, copies = [], []
    for prefix in sorted(outermost, key=lambda p: (tree.is_linked(heads[p]), p.startswith("."), p)):
        members = paths[bisect_left(paths, prefix) : bisect_left(paths, prefix + "\U0010ffff")]
        if tree.files[heads[prefix]].real in real_heads and all(map(tree.is_linked, members)):
            aliases.append(prefix)
            continue
        skill = _skill(tree, prefix, heads[prefix], members)
        similar = by_size.setdefault(tuple(file.size for file in skill.files.values()), [])
        if any(_same(skill, other) for other in similar):
            copies.append(prefix)
        else:
            similar.append(skill)
            skills.append(skill)

    findings = [
        *left_out(aliases, "packed where it really is", "linked skill"),
        *left_out(copies, "identical to one that is packed", "repeated skill"),
    ]
    for path, fault in tree.unusable.items():
        if not any(above in heads for above in _ancestors(path)):
            may_be_skill = _is_instructions(path) or (tree.root / path).is_dir()
            if fault.code == "link-outside" and may_be_skill and (tree.root / path).exists():
                findings.append(fault)
            else:
                findings.append(warning("left-out", f"Left out. {fault.message}", path))
    return sorted(skills, key=lambda skill: skill.prefix), findings


def _skill(tree: Tree, prefix: str, head: str, members: list[str]) -> SkillFolder:
    files = {path.removeprefix(prefix): tree.files[path] for path in members}
    findings = [fault for path, fault in tree.unusable.items() if path.startswith(prefix)]
    findings += left_out([p for p in tree.litter if p.startswith(prefix)], "caches and litter")
    findings += left_out([p for p in tree.empty_folders if p.startswith(prefix)], "empty", "folder")
    files.pop(SETTINGS_FILE, None)  # It describes the cartridge, and is no part of the skill.
    findings += [
        info("skill-nested", "This skill lies inside another, and is packed as part of it.", path)
        for path in members
        if _is_instructions(path) and _prefix(path) != prefix
    ]
    name = PurePosixPath(prefix).name or tree.root.name
    return SkillFolder(prefix, name, head.removeprefix(prefix), files, findings)


def _same(one: SkillFolder, other: SkillFolder) -> bool:
    def look(skill: SkillFolder) -> dict[str, tuple[bool, bytes]]:
        return {path: (file.executable, file.read()) for path, file in skill.files.items()}

    linked = one.files[one.instructions].real == other.files[other.instructions].real
    return (linked or one.name == other.name) and look(one) == look(other)


def outside_skills(tree: Tree, skills: list[SkillFolder], used: set[str]) -> list[Finding]:
    """Tell of everything in the tree that belongs to no skill and was put to no other use."""
    in_a_skill = {_prefix(path) for path in tree.files if _is_instructions(path)}
    holds_skills = {above for skill in skills for above in _ancestors(skill.prefix)}
    holds_skills |= {above for path in (*used, *in_a_skill) for above in _ancestors(path)}
    rest = set()
    for path in (*tree.files, *tree.litter):
        ancestors = _ancestors(path)
        if path not in used and in_a_skill.isdisjoint(ancestors):
            rest.add(next((above for above in ancestors[1:] if above not in holds_skills), path))
    return left_out(list(rest), "outside every skill")
