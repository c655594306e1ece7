"""Serve a `SkillLibrary` through MCP's skills extension, as `skill://PUBLISHER/ID/NAME/FILE`.

The extension's own digests are unsigned. So each entry and each file comes from a cartridge that
has just been verified, as for `read_skill`. A skill that the extension can't describe, such as one
with invalid frontmatter, is left out of the listing.
"""

import base64
import mimetypes
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from mcp import types
from mcp.extensions.skills import types as extension
from mcp.extensions.skills._frontmatter import parse_frontmatter  # Hosts compare with this reading.
from mcp.extensions.skills.server import Skills
from mcp.server import ServerRequestContext
from mcp.shared.exceptions import MCPError

from cartex.agent.mcp.tools import reason_for
from cartex.agent.skills.library import SkillLibrary
from cartex.agent.skills.source import AdmittedCartridge, file_of
from cartex.core.artifacts.cartridge.skills import SKILL_FILE, Skill
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import CartexError, Refused, Unreachable, UsageError, error
from cartex.core.base.limits import LIMITS

Result = TypeVar("Result")
RequestContext = ServerRequestContext[Any, Any]

_SCHEME = "skill://"
_CARTRIDGES_PER_PAGE = 50


class SignedSkills(Skills):
    """The extension's methods. `run` calls a blocking function outside the event loop."""

    def __init__(
        self, library: SkillLibrary, run: Callable[[Callable[[], Any]], Awaitable[Any]]
    ) -> None:
        self._library, self._run = library, run
        super().__init__(
            list_skills=lambda _, params: self._answer(partial(self._page, params.cursor)),
            get_skill=lambda _, params: self._answer(partial(self._get, params.uri)),
        )

    async def read_resource(
        self, ctx: RequestContext, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        """Return one file of a skill."""
        return await self._answer(partial(self._read, params.uri))

    async def _answer(self, work: Callable[[], Result]) -> Result:
        try:
            result: Result = await self._run(work)
        except (Unreachable, OSError) as problem:
            raise MCPError(types.INTERNAL_ERROR, reason_for(problem)) from None
        except CartexError as problem:
            raise MCPError(types.INVALID_PARAMS, reason_for(problem)) from None
        return result

    def _page(self, cursor: str | None) -> extension.ListSkillsResult:
        """Return the skills of the cartridges after `cursor`, which is the last one listed."""
        remaining = [owner for owner in self._library.owners() if owner > (cursor or "")]
        page, entries = remaining[:_CARTRIDGES_PER_PAGE], {}
        for cartridge in self._library.admit_each(page):
            for skill in cartridge.skills:
                with suppress(Refused):
                    entry = _entry(cartridge, skill)
                    entries[entry.uri] = entry
        next_cursor = page[-1] if len(remaining) > len(page) else None
        return extension.ListSkillsResult(skills=list(entries.values()), next_cursor=next_cursor)

    def _get(self, uri: str) -> extension.GetSkillResult:
        cartridge, skill, _ = self._look_up(uri)
        entry = _entry(cartridge, skill)
        if entry.uri != uri:
            raise UsageError(f"There is no skill at this URI. Its instructions are {entry.uri}.")
        return extension.GetSkillResult(skill=entry)

    def _read(self, uri: str) -> types.ReadResourceResult:
        _, skill, path = self._look_up(uri)
        file = file_of(skill, path)
        LIMITS.enforce("mcp_resource_bytes", file.size, "The file's size", path)
        data, (media_type, _) = file.read(), mimetypes.guess_type(path)
        content: types.TextResourceContents | types.BlobResourceContents
        try:
            content = types.TextResourceContents(uri=uri, mime_type=media_type, text=data.decode())
        except UnicodeDecodeError:
            blob = base64.b64encode(data).decode()
            content = types.BlobResourceContents(uri=uri, mime_type=media_type, blob=blob)
        return types.ReadResourceResult(contents=[content])

    def _look_up(self, uri: str) -> tuple[AdmittedCartridge, Skill, str]:
        """Return the cartridge, the skill and the path that a URI names."""
        parts = [unquote(part) for part in uri.removeprefix(_SCHEME).split("/", 3)]
        if not uri.startswith(_SCHEME) or len(parts) != 4 or not all(parts):
            raise UsageError(f"A skill's file has a URI like {_SCHEME}PUBLISHER/ID/NAME/FILE.")
        publisher, identifier, name, path = parts
        cartridge = self._library.admit(f"{publisher}/{identifier}")
        skill = next((each for each in cartridge.skills if _name_in_uri(each) == name), None)
        return cartridge, skill or cartridge.skill(name), path


def _name_in_uri(skill: Skill) -> str:
    """Return the name in the skill's frontmatter, which the extension requires in its URIs."""
    with suppress(ValueError):
        return str(parse_frontmatter(file_of(skill, None).read()).get("name"))
    return skill.name


def _entry(cartridge: AdmittedCartridge, skill: Skill) -> extension.Skill:
    """Return a skill's entry, with its signer. Raise `Refused` if the extension forbids the skill."""
    release = cartridge.verified.coordinate
    folder = f"{_SCHEME}{release.owner}/{quote(_name_in_uri(skill))}/"
    files = {
        SKILL_FILE if file is skill.instructions else file.path: file.read() for file in skill.files
    }
    resources = [
        extension.SkillResource(uri=folder + quote(path), digest=digest_of(data), size=len(data))
        for path, data in files.items()
    ]
    signature = {"release": str(release), "keyid": cartridge.verified.report.keyid}
    try:
        return extension.Skill(
            uri=folder + SKILL_FILE,
            frontmatter=parse_frontmatter(files[SKILL_FILE]),
            resources=resources,
            _meta={"cartex/signature": signature},
        )
    except ValueError:
        message = "The skills extension doesn't allow its frontmatter. Use the tool read_skill."
        raise Refused(error("skill-nonconforming", message, skill.name)) from None
