"""Artifacts and OACS records as documents to search."""

from collections.abc import Iterator

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.capsule.artifact import CapsuleBundle
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.package import KNOWLEDGE
from cartex.core.artifacts.cartridge.records import Memory
from cartex.core.artifacts.cartridge.skills import Skill
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.base.findings import Refused
from cartex.core.oacs.capsule_contents import summarise
from cartex.core.oacs.models import MemoryRecord
from cartex.core.oacs.records import Record
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode_any, is_binary
from cartex.core.search.documents import Document

_PROSE = (".md", ".markdown", ".txt", ".rst")
_WORDY_KEYS = {
    "action",
    "description",
    "purpose",
    "name",
    "role",
    "taskType",
    "passIntent",
    "responsibilities",
    "id",
}
_LISTED_CHARACTERS = 30_000
"""How much of an artifact's text an Exchange's index holds."""


def inside(artifact: Artifact) -> list[Document]:
    """Each skill, knowledge file and memory as a document of its own."""
    own, origin = artifact.identity, origin_of(artifact)
    if isinstance(artifact, Cartridge):
        return list(_cartridge(artifact, origin))
    if isinstance(artifact, CapsuleBundle):
        return memories(artifact.records, origin)
    return [listing(artifact, {"kind": artifact.kind.name, "id": own.id, **origin})]


def listing(artifact: Artifact, about: JsonObject) -> Document:
    """A whole artifact as one document: its instructions first, and its reference files never."""
    body: list[tuple[str, str]] = []
    if isinstance(artifact, Cartridge | CapsuleBundle):
        parts = inside(artifact)
        if len(parts) > 1:
            body += [(p.body[0][0], f"{p.title}: {p.description}") for p in parts if p.description]
        body += [part.body[0] for part in parts]
    elif isinstance(artifact, JsonArtifact):
        body = [("", _wording(artifact.body))]
    kept, room = [], _LISTED_CHARACTERS
    for file, text in body:
        if room > 0:
            kept.append((file, text[:room]))
            room -= len(text)
    card = artifact.card
    return Document(about["id"], card.name, card.description, card.tags, tuple(kept), about)


def _wording(body: JsonObject) -> str:
    """The prose in a workflow, a graph or a plan, beyond its card."""
    rest = {k: v for k, v in body.items() if k not in ("id", "name", "description", "authors")}
    texts = (v for _, key, v in jsontext.walk(rest) if key in _WORDY_KEYS and isinstance(v, str))
    return ". ".join(dict.fromkeys(texts))


def memories(records: list[Record], origin: JsonObject) -> list[Document]:
    return [
        Document(
            memory.id,
            tags=tuple(memory.content.tags),
            body=((memory.id, summarise(record)),),
            about={
                "kind": "memory",
                "depth": memory.depth,
                "hypothesis": memory.is_hypothesis,
                **origin,
            },
        )
        for record in records
        if (memory := record.as_model(MemoryRecord)) and memory.is_active
    ]


def _text(data: bytes) -> str:
    return "" if is_binary(data) else decode_any(data).replace("\r\n", "\n")


def _cartridge(cartridge: Cartridge, origin: JsonObject) -> Iterator[Document]:
    yield from (_skill(skill, origin) for skill in cartridge.skills if skill.instructions)
    for name, file in cartridge.rom.files.items():
        if name.startswith(KNOWLEDGE):
            path = name.removeprefix("rom/")
            title = path.rpartition("/")[2].rpartition(".")[0]
            yield Document(
                path,
                title,
                body=((path, _text(file.read())),),
                about={"kind": "knowledge", **origin},
            )
    yield from (memory_document(memory, origin) for memory in cartridge.memories.values())


def memory_document(memory: Memory, origin: JsonObject) -> Document:
    body = ((f"memory:{memory.id}", f"{memory.title}: {memory.summary}"),)
    about = {"kind": "memory", **origin}
    return Document(memory.id, memory.title, tags=tuple(memory.tags), body=body, about=about)


def origin_of(artifact: Artifact) -> JsonObject:
    own = artifact.identity
    return {"publisher": own.publisher, "version": own.version, "artifact": own.id}


def skill_text(skill: Skill) -> tuple[str, str]:
    """(the description on one line, the instructions)."""
    assert skill.instructions
    try:
        text = read_skill_text(skill.instructions.read())
    except Refused:
        return "", _text(skill.instructions.read())
    return " ".join(text.text("description").split()), text.body.replace("\r\n", "\n")


def _skill(skill: Skill, origin: JsonObject) -> Document:
    assert skill.instructions
    description, instructions = skill_text(skill)
    body = [(f"{skill.name}/{skill.instructions.path}", instructions)]
    body += [
        (f"{skill.name}/{file.path}", _text(file.read()))
        for file in skill.files
        if file is not skill.instructions and file.path.lower().endswith(_PROSE)
    ]
    return Document(
        skill.name, skill.name, description, (), tuple(body), {"kind": "skill", **origin}
    )
