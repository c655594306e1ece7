"""The MCP tools `search`, `read_skill` and `route`, which work through a `SkillLibrary`."""

from functools import partial
from typing import Annotated

from mcp import types
from pydantic import Field

from cartex.agent.mcp.tools import Argument, ToolDefinition, json_result, shortened, text_result
from cartex.agent.skills.library import SkillLibrary
from cartex.agent.skills.source import AdmittedCartridge, SkillHit, file_of, full_name
from cartex.core.artifacts.cartridge.skills import Skill, SkillFile
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.limits import LIMITS
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import Model
from cartex.core.parsing.text import decode_any, is_binary

_DESCRIPTION_CHARACTERS = 300
_FILE_LIST_CHARACTERS = 1500
_MAX_NOTES = 3


class SearchArguments(Model):
    """Find skills for a task among signed catalogs. Then call read_skill with the best name."""

    query: Annotated[Argument, Field(description="The task, or keywords for it.")]
    limit: Annotated[int, Field(ge=1, le=20)] = 5


class ReadSkillArguments(Model):
    """Read a skill's instructions or one of its files, just checked against its signature."""

    name: Annotated[Argument, Field(description="A name from search or route.")]
    path: Annotated[
        str | None,
        Field(
            max_length=LIMITS.mcp_argument_characters,
            description="A file in the skill's folder. The default is SKILL.md.",
        ),
    ] = None
    offset: Annotated[int, Field(ge=0, description="Where to continue a long file.")] = 0


class RouteArguments(Model):
    """Name the one skill that should handle a request, or say that none clearly fits."""

    request: Annotated[Argument, Field(description="The user's request, in their words.")]


def skill_tools(library: SkillLibrary) -> list[ToolDefinition]:
    """Return the tools that find and read the library's skills."""
    return [
        ToolDefinition("search", SearchArguments, partial(_search, library)),
        ToolDefinition("read_skill", ReadSkillArguments, partial(_read_skill, library)),
        ToolDefinition("route", RouteArguments, partial(_route, library)),
    ]


def _search(library: SkillLibrary, arguments: SearchArguments) -> types.CallToolResult:
    found = library.search(arguments.query, arguments.limit)
    result: JsonObject = {"skills": [_hit_json(hit) for hit in found.hits]}
    if found.left_out:
        result["left_out"] = [shortened(reason) for reason in found.left_out[:_MAX_NOTES]]
    return json_result(result)


def _hit_json(hit: SkillHit) -> JsonObject:
    return {
        "name": hit.name,
        "version": hit.release.version,
        "description": shortened(hit.description, _DESCRIPTION_CHARACTERS),
        "signed_by": hit.release.publisher,
        "keyid": hit.keyid,
    } | ({} if hit.status == "active" else {"status": hit.status})


def _route(library: SkillLibrary, arguments: RouteArguments) -> types.CallToolResult:
    decision = library.route(arguments.request)
    result: JsonObject = {"ok": decision.ok, "name": None, "reason": shortened(decision.reason)}
    if not decision.ok:
        return json_result(result)
    cartridge, skill = library.open(f"{decision.publisher}/{decision.artifact}/{decision.skill}")
    release = cartridge.verified.coordinate
    return json_result(
        result
        | {"name": full_name(release.owner, skill.name), "version": release.version}
        | {"signed_by": release.publisher, "keyid": cartridge.verified.report.keyid}
    )


def _read_skill(library: SkillLibrary, arguments: ReadSkillArguments) -> types.CallToolResult:
    """Return two blocks: what Cartex says about the file, and then only the file's own text."""
    cartridge, skill = library.open(arguments.name)
    file = file_of(skill, arguments.path)
    data = file.read()
    if is_binary(data):
        message = f"This file is binary, and has {len(data):,} bytes. Install the skill to use it."
        raise Refused(error("not-text", message, file.path))
    text, start = decode_any(data), arguments.offset
    if start > len(text):
        raise UsageError(f"The offset is past the end of the file, which is at {len(text)}.")
    end = start + LIMITS.mcp_page_characters
    lines = _about(cartridge, skill, file)
    if end < len(text):
        lines.append(f"It has {len(text)} characters. For the rest, call again with offset={end}.")
    return text_result("\n".join(lines), text[start:end])


def _about(cartridge: AdmittedCartridge, skill: Skill, file: SkillFile) -> list[str]:
    """Return lines on the file's release, its signer, any warnings, and the skill's other files."""
    release = cartridge.verified.coordinate
    name = full_name(release.owner, skill.name)
    warnings = [finding for finding in cartridge.findings if finding.severity == "warning"]
    lines = [
        shortened(f"{file.path} of {name}, version {release.version}, matches its signature."),
        shortened(cartridge.signer),
        *(f"Warning: {shortened(finding.message)}" for finding in warnings[:_MAX_NOTES]),
    ]
    others = [each.path for each in skill.files if each is not file]
    if others and file is skill.instructions:
        listed = f"Other files ({len(others)}), to read by path: {', '.join(others)}"
        lines.append(shortened(listed, _FILE_LIST_CHARACTERS))
    return lines
