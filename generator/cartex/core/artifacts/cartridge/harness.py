"""Can a host run a cartridge? ACX 8.5's handshake, on a description of the host."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.package import HARNESS, HARNESS_VERSION
from cartex.core.base.findings import Refused, error
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.parsing.models import CamelModel, Positive

Revision = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
_FOUR_ROLES = ("acx:execute", "acx:dispatch", "acx:memory.write", "acx:search")


class _Open(CamelModel):
    model_config = ConfigDict(extra="ignore")


class Tool(_Open):
    name: str
    input_schema: JsonObject


class Files(CamelModel):
    reads: list[str] = Field([], alias="read")
    writes: list[str] = Field([], alias="write")


class Network(CamelModel):
    egress: Literal["none", "allowlist", "any"] = "none"
    allowlist: list[str] = []


class ModelFacts(CamelModel):
    tool_use: bool
    context_window_tokens: Positive
    structured_output: bool = False


def _listed_tools(value: Any) -> Any:
    """The list, from a whole JSON-RPC reply or from its result."""
    for found in (dig(value, "result", "tools"), dig(value, "tools")):
        if found is not None:
            return found
    return value


class Host(CamelModel):
    """A host, for `cartex harness check`."""

    schema_version: Literal["cartex.host/1"] = "cartex.host/1"
    protocol_revision: Revision
    model: ModelFacts
    tools: Annotated[list[Tool], BeforeValidator(_listed_tools)]
    """An MCP tools/list reply, or its list of tools."""
    scopes: dict[str, list[str]] | list[str]
    """What each tool may do, or what all may."""
    bindings: dict[str, str] = {}
    """Role -> tool, where the host has chosen."""
    filesystem: Files = Files.read({})
    network: Network = Network()
    programs: list[str] | None = None

    def scopes_of(self, tool: Tool) -> list[str]:
        return self.scopes if isinstance(self.scopes, list) else self.scopes.get(tool.name, [])


class _Contract(Tool):
    role: str
    capability_scopes: list[str]


class _ModelNeeds(_Open):
    tool_use: bool
    min_context_window_tokens: Positive
    structured_output: bool = False


class _Protocol(_Open):
    min_protocol_revision: Revision


class _Program(_Open):
    bin: str
    optional: bool = False


class _Needs(_Open):
    """Real manifests give `filesystem` and `network` as lists of scopes, against ACX's schema."""

    mcp: _Protocol
    model: _ModelNeeds
    required_tools: list[_Contract]
    optional_tools: list[_Contract] = []
    filesystem: Files | list[str] = []
    network: Network | list[str] = Network()
    external_tools: list[_Program] = []


def compliance(cartridge: Cartridge, host: Host) -> JsonObject:
    """The descriptor, `acx.harness.compliance.v1`."""
    manifest, content = cartridge.rom.files.get(HARNESS), None
    with suppress(Refused):
        content = manifest and manifest.read_json()
    if manifest is None or dig(content, "schemaVersion") != HARNESS_VERSION:
        raise Refused(
            error("version-unsupported", f"It is missing, or not {HARNESS_VERSION}.", HARNESS)
        )
    needs = _Needs.read(content, HARNESS)
    unmet, bindings = list(_shortfalls(needs, host)), []
    for contract in (*needs.required_tools, *needs.optional_tools):
        tool, fault = _bind(contract, host)
        granted = host.scopes_of(tool) if tool else []
        bound = {"role": contract.role, "boundTool": tool and tool.name}
        bindings.append(bound | {"scopesGranted": granted, "satisfied": fault is None})
        if fault and contract in needs.required_tools:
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


def _types(schema: object) -> set[str] | None:
    """None where any type will do."""
    declared, options = dig(schema, "type"), dig(schema, "anyOf") or dig(schema, "oneOf")
    if declared is None and isinstance(options, list):
        each = list(map(_types, options))
        return None if None in each else {name for names in each for name in names or ()}
    return declared and set(map(str, declared if isinstance(declared, list) else [declared]))


def _required(tool: Tool) -> list[str]:
    names = tool.input_schema.get("required")
    return list(map(str, names)) if isinstance(names, list) else []


def _accepts(tool: Tool, contract: _Contract) -> bool:
    for name in _required(contract):
        offered = dig(tool.input_schema, "properties", name)
        taken, sent = _types(offered), _types(dig(contract.input_schema, "properties", name))
        fits = not (taken and sent) or sent <= taken | ({"integer"} if "number" in taken else set())
        if offered in (None, False) or not fits:
            return False
    return True


def _bind(contract: _Contract, host: Host) -> tuple[Tool | None, str | None]:
    """Of the tools that fit, one with the scopes; then one of the contract's name; then the simplest."""

    def denied(tool: Tool) -> list[str]:
        return [scope for scope in contract.capability_scopes if scope not in host.scopes_of(tool)]

    chosen = host.bindings.get(contract.role)
    fitting = [t for t in host.tools if chosen in (None, t.name) and _accepts(t, contract)]
    if not contract.input_schema.get("required") and chosen is None:  # Any tool would fit.
        fitting = [tool for tool in fitting if tool.name.endswith(contract.name)]
    if not fitting:
        wanted = f"takes {', '.join(_required(contract))}" if _required(contract) else "fits"
        return None, f"no tool {f'named {chosen} ' if chosen else ''}{wanted}"
    tool = min(
        fitting, key=lambda t: (len(denied(t)), t.name != contract.name, len(_required(t)), t.name)
    )
    return tool, f"{tool.name} lacks the scope {', '.join(denied(tool))}" if denied(tool) else None


def _uncovered(wanted: list[str], granted: list[str]) -> list[str]:
    def covers(pattern: str, item: str) -> bool:
        return pattern == item or (".." not in item.split("/") and fnmatchcase(item, pattern))

    return [item for item in wanted if not any(covers(pattern, item) for pattern in granted)]


def _shortfalls(needs: _Needs, host: Host) -> Iterator[str]:
    model, declared = needs.model, {contract.role for contract in needs.required_tools}
    yield from (
        f"{role}: the cartridge lacks this contract" for role in _FOUR_ROLES if role not in declared
    )
    if host.protocol_revision < needs.mcp.min_protocol_revision:
        yield f"mcp: needs revision {needs.mcp.min_protocol_revision} or later"
    if model.tool_use and not host.model.tool_use:
        yield "model: needs tool use"
    if model.structured_output and not host.model.structured_output:
        yield "model: needs structured output"
    if host.model.context_window_tokens < model.min_context_window_tokens:
        yield f"model: needs a context window of {model.min_context_window_tokens:,} tokens"
    scopes = {scope for tool in host.tools for scope in host.scopes_of(tool)}
    for name, wanted in (("filesystem", needs.filesystem), ("network", needs.network)):
        if isinstance(wanted, list):
            yield from (
                f"{name}: needs the scope {scope}" for scope in wanted if scope not in scopes
            )
    if isinstance(files := needs.filesystem, Files):
        yield from (
            f"filesystem: needs to read {p}" for p in _uncovered(files.reads, host.filesystem.reads)
        )
        yield from (
            f"filesystem: needs to write {p}"
            for p in _uncovered(files.writes, host.filesystem.writes)
        )
    if (
        isinstance(net := needs.network, Network)
        and net.egress != "none"
        and host.network.egress != "any"
    ):
        allowed = host.network.allowlist if host.network.egress == "allowlist" else []
        hosts = _uncovered(net.allowlist, allowed) if net.egress == "allowlist" else ["any host"]
        yield from (f"network: needs to reach {name}" for name in hosts)
    for program in needs.external_tools if host.programs is not None else ():
        if not program.optional and program.bin not in (host.programs or ()):
            yield f"programs: needs {program.bin}"
