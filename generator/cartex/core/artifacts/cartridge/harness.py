"""Decide whether a host can run a cartridge, for `cartex harness check`.

A host (ACX calls it a harness) is the program that runs an agent. A cartridge lists what it needs:
a model, file and network access, and a tool for each role, such as running a command. This module
compares that list with a written description of the host, as section 8.5 of the ACX specification
says. It contacts no host and runs no tool.
"""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.package import HARNESS, HARNESS_VERSION
from cartex.core.base.findings import Refused, error
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.parsing.models import CamelModel, Positive

Revision = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
_MANDATORY_ROLES = ("acx:execute", "acx:dispatch", "acx:memory.write", "acx:search")


class _LenientModel(CamelModel):
    """A model that ignores keys that it does not know."""

    model_config = ConfigDict(extra="ignore")


class Tool(_LenientModel):
    """A tool that the host offers, as MCP describes it."""

    name: str
    input_schema: JsonObject


class Files(CamelModel):
    """Glob patterns for the paths that may be read and written."""

    reads: list[str] = Field([], alias="read")
    writes: list[str] = Field([], alias="write")


class Network(CamelModel):
    """Which network hosts may be reached: none, any, or those in the allowlist."""

    egress: Literal["none", "allowlist", "any"] = "none"
    allowlist: list[str] = []


class ModelFacts(CamelModel):
    """What the host's language model can do."""

    tool_use: bool
    context_window_tokens: Positive
    structured_output: bool = False


def _unwrap_tool_list(value: Any) -> Any:
    """Return the tools of a tools/list reply, or of a list of such pages, or else `value`.

    A page is a whole JSON-RPC reply or its result. The last one must have no `nextCursor`.
    """
    replies = value if isinstance(value, list) else [value]
    pages = [dig(reply, "result") or reply for reply in replies]
    if not pages or not all(isinstance(dig(page, "tools"), list) for page in pages):
        return value
    if pages[-1].get("nextCursor") is not None:
        raise ValueError(
            "This reply has a nextCursor, so the host has more tools. Ask for each page, and give "
            "the list of all the replies"
        )
    return [tool for page in pages for tool in page["tools"]]


class Host(CamelModel):
    """A description of the program that runs an agent, for `cartex harness check`."""

    schema_version: Literal["cartex.host/1"] = "cartex.host/1"
    protocol_revision: Revision
    model: ModelFacts
    tools: Annotated[list[Tool], BeforeValidator(_unwrap_tool_list)]
    """An MCP tools/list reply, a list of the replies for all its pages, or a list of tools."""
    scopes: dict[str, list[str]] | list[str]
    """The permissions of each tool by its name, or one list of permissions for all tools."""
    bindings: dict[str, str] = {}
    """The name of the tool to use for each role, where the host has chosen one."""
    filesystem: Files = Files.read({})
    network: Network = Network()
    programs: list[str] | None = None

    def scopes_of(self, tool: Tool) -> list[str]:
        """Return the permissions that the host grants to `tool`."""
        return self.scopes if isinstance(self.scopes, list) else self.scopes.get(tool.name, [])


class _ToolContract(Tool):
    """A role that the cartridge needs a tool for, with the arguments and permissions it needs."""

    role: str
    capability_scopes: list[str]


class _ModelRequirements(_LenientModel):
    tool_use: bool
    min_context_window_tokens: Positive
    structured_output: bool = False


class _ProtocolRequirements(_LenientModel):
    min_protocol_revision: Revision


class _Program(_LenientModel):
    bin: str
    optional: bool = False


class _Requirements(_LenientModel):
    """What a cartridge needs from a host.

    Real cartridges may give `filesystem` and `network` as lists of scopes, against ACX's schema.
    """

    mcp: _ProtocolRequirements
    model: _ModelRequirements
    required_tools: list[_ToolContract]
    optional_tools: list[_ToolContract] = []
    filesystem: Files | list[str] = []
    network: Network | list[str] = Network()
    external_tools: list[_Program] = []


def compliance(cartridge: Cartridge, host: Host) -> JsonObject:
    """Return an `acx.harness.compliance.v1` document that says whether `host` meets the needs.

    Raise `Refused` if the cartridge has no requirements file of a known version.
    """
    manifest, content = cartridge.rom.files.get(HARNESS), None
    with suppress(Refused):
        content = manifest and manifest.read_json()
    if manifest is None or dig(content, "schemaVersion") != HARNESS_VERSION:
        raise Refused(
            error("version-unsupported", f"It is missing, or not {HARNESS_VERSION}.", HARNESS)
        )
    requirements = _Requirements.read(content, HARNESS)
    unmet, bindings = list(_unmet_requirements(requirements, host)), []
    for contract in (*requirements.required_tools, *requirements.optional_tools):
        tool, fault = _bind(contract, host)
        granted = host.scopes_of(tool) if tool else []
        bound = {"role": contract.role, "boundTool": tool and tool.name}
        bindings.append(bound | {"scopesGranted": granted, "satisfied": fault is None})
        if fault and contract in requirements.required_tools:
            unmet.append(f"{contract.role}: {fault}")
    return {
        "schemaVersion": "acx.harness.compliance.v1",
        "requirementsHash": manifest.digest,
        "protocolRevision": host.protocol_revision,
        "model": host.model.to_json(),
        "bindings": bindings,
        "filesystemGranted": host.filesystem.to_json(),
        "networkGranted": host.network.to_json(),
        "verdict": "refuse" if unmet else "accept",
        "unmet": unmet,
    }


def _allowed_types(schema: object) -> set[str] | None:
    """Return the JSON types that a schema allows, or None if it allows any."""
    declared, options = dig(schema, "type"), dig(schema, "anyOf") or dig(schema, "oneOf")
    if declared is None and isinstance(options, list):
        each = list(map(_allowed_types, options))
        return None if None in each else {name for names in each for name in names or ()}
    return declared and set(map(str, declared if isinstance(declared, list) else [declared]))


def _required_arguments(tool: Tool) -> list[str]:
    names = tool.input_schema.get("required")
    return list(map(str, names)) if isinstance(names, list) else []


def _accepts_arguments(tool: Tool, contract: _ToolContract) -> bool:
    """Return whether `tool` takes every argument that the contract requires, with its type."""
    for name in _required_arguments(contract):
        offered = dig(tool.input_schema, "properties", name)
        accepted, sent = (
            _allowed_types(offered),
            _allowed_types(dig(contract.input_schema, "properties", name)),
        )
        if offered in (None, False):
            return False
        if accepted and "number" in accepted:
            accepted.add("integer")
        if accepted and sent and not sent <= accepted:
            return False
    return True


class _Binding(NamedTuple):
    tool: Tool | None
    fault: str | None
    """Why the contract is not satisfied, or None if it is."""


def _bind(contract: _ToolContract, host: Host) -> _Binding:
    """Choose the host's tool for a role, among those that accept the contract's arguments.

    Prefer the tool that lacks the fewest scopes, then one with the contract's name, and then the
    one with the fewest required arguments.
    """

    def denied(tool: Tool) -> list[str]:
        return [scope for scope in contract.capability_scopes if scope not in host.scopes_of(tool)]

    chosen = host.bindings.get(contract.role)
    fitting = [
        t for t in host.tools if chosen in (None, t.name) and _accepts_arguments(t, contract)
    ]
    if not contract.input_schema.get("required") and chosen is None:  # Any tool would fit.
        fitting = [tool for tool in fitting if tool.name.endswith(contract.name)]
    if not fitting:
        wanted = (
            f"takes {', '.join(_required_arguments(contract))}"
            if _required_arguments(contract)
            else "fits"
        )
        named = f"named {chosen} " if chosen else ""
        return _Binding(None, f"no tool {named}{wanted}")
    tool = min(
        fitting,
        key=lambda t: (
            len(denied(t)),
            t.name != contract.name,
            len(_required_arguments(t)),
            t.name,
        ),
    )
    lacking = denied(tool)
    fault = f"{tool.name} lacks the scope {', '.join(lacking)}" if lacking else None
    return _Binding(tool, fault)


def _not_granted(wanted: list[str], granted: list[str]) -> list[str]:
    """Return the items of `wanted` that no glob pattern in `granted` matches."""

    def covers(pattern: str, item: str) -> bool:
        return pattern == item or (".." not in item.split("/") and fnmatchcase(item, pattern))

    return [item for item in wanted if not any(covers(pattern, item) for pattern in granted)]


def _unmet_requirements(needs: _Requirements, host: Host) -> Iterator[str]:
    """Yield a message for each unmet need, apart from choosing a tool for each role."""
    declared = {contract.role for contract in needs.required_tools}
    for role in _MANDATORY_ROLES:
        if role not in declared:
            yield f"{role}: the cartridge lacks this contract"
    if host.protocol_revision < needs.mcp.min_protocol_revision:
        yield f"mcp: needs revision {needs.mcp.min_protocol_revision} or later"
    model = needs.model
    if model.tool_use and not host.model.tool_use:
        yield "model: needs tool use"
    if model.structured_output and not host.model.structured_output:
        yield "model: needs structured output"
    if host.model.context_window_tokens < model.min_context_window_tokens:
        yield f"model: needs a context window of {model.min_context_window_tokens:,} tokens"
    yield from _unmet_access(needs, host)
    if host.programs is not None:
        for program in needs.external_tools:
            if not program.optional and program.bin not in host.programs:
                yield f"programs: needs {program.bin}"


def _unmet_access(needs: _Requirements, host: Host) -> Iterator[str]:
    """Yield a message for each kind of file or network access that the host does not grant."""
    files, network = needs.filesystem, needs.network
    scopes = {scope for tool in host.tools for scope in host.scopes_of(tool)}
    for name, wanted in (("filesystem", files), ("network", network)):
        if isinstance(wanted, list):
            for scope in wanted:
                if scope not in scopes:
                    yield f"{name}: needs the scope {scope}"
    if isinstance(files, Files):
        for path in _not_granted(files.reads, host.filesystem.reads):
            yield f"filesystem: needs to read {path}"
        for path in _not_granted(files.writes, host.filesystem.writes):
            yield f"filesystem: needs to write {path}"
    if isinstance(network, Network) and host.network.egress != "any":
        if network.egress == "any":
            yield "network: needs to reach any host"
        elif network.egress == "allowlist":
            allowed = host.network.allowlist if host.network.egress == "allowlist" else []
            for name in _not_granted(network.allowlist, allowed):
                yield f"network: needs to reach {name}"
