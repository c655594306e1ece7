"""Turn artifacts and memory records into the `Document`s that a search index holds.

An Exchange's index has one document for each artifact. A search inside an artifact has one for each
skill, knowledge file and memory. Memories come from cartridges, and from the records of OACS, the
format in which agents exchange context. This module reads only objects that are already in memory.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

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
from cartex.core.search.facets import content_facets

_PROSE_SUFFIXES = (".md", ".markdown", ".txt", ".rst")
_SEARCHED_KEYS = {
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
"""The JSON keys of a workflow, graph or plan whose text is searched."""
_MAX_BODY_CHARACTERS = 30_000
"""How much of an artifact's text an Exchange's index holds."""


class SkillProse(NamedTuple):
    """The text of a skill's `SKILL.md`."""

    description: str
    """The description from its frontmatter, on one line."""
    instructions: str


def documents_inside(artifact: Artifact) -> list[Document]:
    """Return a document for each skill, knowledge file and memory that `artifact` holds.

    A workflow, graph or plan has no such parts, and gives one document.
    """
    origin = origin_of(artifact)
    if isinstance(artifact, Cartridge):
        return list(_cartridge_documents(artifact, origin))
    if isinstance(artifact, CapsuleBundle):
        return oacs_memory_documents(artifact.records, origin)
    about = {"kind": artifact.kind.name, "id": artifact.identity.id, **origin}
    return [artifact_document(artifact, about)]


def artifact_document(artifact: Artifact, about: JsonObject) -> Document:
    """Return one document for a whole artifact. `about` must have its `id`.

    Of a skill it holds the description and `SKILL.md`, and no other file. The body is cut off after
    `_MAX_BODY_CHARACTERS`, so the descriptions of all the parts come first.
    """
    card = artifact.card
    description = card.description
    body: list[tuple[str, str]] = []
    if isinstance(artifact, Cartridge | CapsuleBundle):
        parts = documents_inside(artifact)
        described = [part for part in parts if part.description]
        if len(described) == 1:
            description = _merged(description, described[0].description)
        else:
            body += [(part.body[0][0], f"{part.title}: {part.description}") for part in described]
        body += [part.body[0] for part in parts]
    elif isinstance(artifact, JsonArtifact):
        body = [("", _prose_in(artifact.body))]
    kept, characters_left = [], _MAX_BODY_CHARACTERS
    for file, text in body:
        if characters_left > 0:
            kept.append((file, text[:characters_left]))
            characters_left -= len(text)
    facets = content_facets(card.license, artifact.facts())
    return Document(about["id"], card.name, description, card.tags, tuple(kept), about, facets)


def with_content_facets(documents: list[Document], artifacts: list[Artifact]) -> list[Document]:
    """Return `documents`, each with the licence and the facts of the artifact that it came from.

    Finding facts reads every file, so this is only for a query that filters on them.
    """
    for artifact in artifacts:
        origin = origin_of(artifact).items()
        facets = content_facets(artifact.card.license, artifact.facts())
        documents = [
            replace(d, content_facets=facets) if origin <= d.about.items() else d for d in documents
        ]
    return documents


def _merged(of_cartridge: str, of_skill: str) -> str:
    """Return a cartridge's description and that of its only skill, without saying a thing twice."""
    if of_skill.startswith(" ".join(of_cartridge.split()).rstrip(".…")):
        return of_skill
    return f"{of_cartridge} {of_skill}"


def oacs_memory_documents(records: list[Record], origin: JsonObject) -> list[Document]:
    """Return a document for each active memory in `records`, with `origin` in its `about`."""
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


def memory_document(memory: Memory, origin: JsonObject) -> Document:
    """Return the document for one of a cartridge's memories, with `origin` in its `about`."""
    body = ((f"memory:{memory.id}", f"{memory.title}: {memory.summary}"),)
    about = {"kind": "memory", **origin}
    return Document(memory.id, memory.title, tags=tuple(memory.tags), body=body, about=about)


def origin_of(artifact: Artifact) -> JsonObject:
    """Return the entries of a document's `about` that say which artifact it came from."""
    identity = artifact.identity
    return {"publisher": identity.publisher, "version": identity.version, "artifact": identity.id}


def skill_text(skill: Skill) -> SkillProse:
    """Return the description and the instructions of a skill that has a `SKILL.md`.

    If its frontmatter can't be read, the description is empty and the whole file is instructions.
    """
    assert skill.instructions
    try:
        text = read_skill_text(skill.instructions.read())
    except Refused:
        return SkillProse("", _as_text(skill.instructions.read()))
    return SkillProse(" ".join(text.text("description").split()), text.body.replace("\r\n", "\n"))


def _cartridge_documents(cartridge: Cartridge, origin: JsonObject) -> Iterator[Document]:
    yield from (_skill_document(skill, origin) for skill in cartridge.skills if skill.instructions)
    for name, file in cartridge.rom.files.items():
        if name.startswith(KNOWLEDGE):
            path = name.removeprefix("rom/")
            title = path.rpartition("/")[2].rpartition(".")[0]
            yield Document(
                path,
                title,
                body=((path, _as_text(file.read())),),
                about={"kind": "knowledge", **origin},
            )
    yield from (memory_document(memory, origin) for memory in cartridge.memories.values())


def _skill_document(skill: Skill, origin: JsonObject) -> Document:
    """Return a document whose body is the skill's instructions, and then its other prose files."""
    assert skill.instructions
    description, instructions = skill_text(skill)
    body = [(f"{skill.name}/{skill.instructions.path}", instructions)]
    body += [
        (f"{skill.name}/{file.path}", _as_text(file.read()))
        for file in skill.files
        if file is not skill.instructions and file.path.lower().endswith(_PROSE_SUFFIXES)
    ]
    return Document(
        skill.name, skill.name, description, (), tuple(body), {"kind": "skill", **origin}
    )


def _prose_in(body: JsonObject) -> str:
    """Return the text in a workflow, graph or plan, other than its own name and description."""
    rest = {k: v for k, v in body.items() if k not in ("id", "name", "description", "authors")}
    texts = (v for _, key, v in jsontext.walk(rest) if key in _SEARCHED_KEYS and isinstance(v, str))
    return ". ".join(dict.fromkeys(texts))


def _as_text(data: bytes) -> str:
    """Return a file's text with Unix line ends, or "" if the file is binary."""
    return "" if is_binary(data) else decode_any(data).replace("\r\n", "\n")
