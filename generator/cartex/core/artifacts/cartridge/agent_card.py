"""A cartridge as an A2A AgentCard (ACX 6.3)."""

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.records import Capability
from cartex.core.parsing.jsontext import JsonObject

_EXTENSION = "https://acx.dev/a2a/ext/capability/v1"


def card_of(cartridge: Cartridge, url: str | None) -> JsonObject:
    """`url` is where a host serves the agent, which a cartridge can't know."""
    card, own = cartridge.card, cartridge.identity
    domain = ".".join(reversed(str(own.publisher).partition("/")[0].split(".")))
    capabilities = cartridge.capabilities.values()
    records = [capability.to_json() for capability in capabilities]
    for record in records:  # A card carries no credential, so it can show nothing as proven.
        record["proficiency"]["verified"] = False
    plain = [
        {
            "id": s.name,
            "name": s.name,
            "description": s.description,
            "tags": list(card.tags) or [s.name],
        }
        for s in cartridge.contents().skills
    ]
    interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return {
        "name": card.name,
        "description": card.description,
        "version": own.version,
        "provider": {"organization": own.publisher, "url": f"https://{domain}"},
        "supportedInterfaces": [interface] if url else [],
        "capabilities": {
            "extensions": [{"uri": _EXTENSION, "required": False, "params": {"records": records}}]
        },
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": list(map(_skill, capabilities)) or plain,
    }


def _skill(capability: Capability) -> JsonObject:
    stack = [url.partition("?")[0].rpartition("/")[2].partition("@")[0] for url in capability.stack]
    task, using = capability.task_type, ", ".join(stack)
    return {
        "id": capability.id,
        "name": f"{task} · {using}" if stack else task,
        "description": f"Does {task} in {capability.domain}{f', with {using}' if stack else ''}.",
        "tags": [task, capability.domain, *stack],
    }
