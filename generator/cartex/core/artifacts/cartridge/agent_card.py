"""Describe a cartridge as an AgentCard, the JSON by which an A2A agent announces its skills.

A2A is the Agent2Agent protocol. Section 6.3 of the ACX specification defines the mapping.
"""

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.records import Capability
from cartex.core.parsing.jsontext import JsonObject

_EXTENSION = "https://acx.dev/a2a/ext/capability/v1"


def card_of(cartridge: Cartridge, url: str | None) -> JsonObject:
    """Return the cartridge's AgentCard.

    `url` is where a host serves the agent, which the cartridge cannot know. The card's skills are
    the capabilities that the cartridge declares, or its own skills if it declares none.
    """
    card, identity = cartridge.card, cartridge.identity
    domain = ".".join(reversed(str(identity.publisher).partition("/")[0].split(".")))
    capabilities = cartridge.capabilities.values()
    records = [capability.to_json() for capability in capabilities]
    for record in records:  # A card carries no credential, so it can show nothing as proven.
        record["proficiency"]["verified"] = False
    own_skills = [
        {
            "id": skill.name,
            "name": skill.name,
            "description": skill.description,
            "tags": list(card.tags) or [skill.name],
        }
        for skill in cartridge.contents().skills
    ]
    interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return {
        "name": card.name,
        "description": card.description,
        "version": identity.version,
        "provider": {"organization": identity.publisher, "url": f"https://{domain}"},
        "supportedInterfaces": [interface] if url else [],
        "capabilities": {
            "extensions": [{"uri": _EXTENSION, "required": False, "params": {"records": records}}]
        },
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": list(map(_capability_as_skill, capabilities)) or own_skills,
    }


def _package_name(package_url: str) -> str:
    """Return `react` for a package URL such as `pkg:npm/react@18?arch=any`."""
    return package_url.partition("?")[0].rpartition("/")[2].partition("@")[0]


def _capability_as_skill(capability: Capability) -> JsonObject:
    stack = [_package_name(url) for url in capability.stack]
    task, using = capability.task_type, ", ".join(stack)
    return {
        "id": capability.id,
        "name": f"{task} · {using}" if stack else task,
        "description": f"Does {task} in {capability.domain}{f', with {using}' if stack else ''}.",
        "tags": [task, capability.domain, *stack],
    }
