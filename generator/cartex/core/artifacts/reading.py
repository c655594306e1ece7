"""Detect the kind of an artifact from its content, and parse it.

No signature is checked here; `cartex.core.verify` does that. This module is given bytes, and opens
no file. It imports the code for a kind only when it meets one, which keeps start-up quick.
"""

import re
from importlib import import_module

from cartex.core.artifacts.base import Artifact
from cartex.core.base.findings import Refused, error
from cartex.core.base.kinds import KINDS, Kind
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode

SQLITE_MAGIC = b"SQLite format 3\0"

_PLAN_IN_YAML = r"(?m)(^|[{,] *)(nodes|steps|plan):"


class UnknownKind(Refused):
    """The file is valid JSON, but not an artifact of any kind that Cartex knows."""


def read_artifact(data: bytes, limits: Limits = LIMITS) -> Artifact:
    """Parse a cartridge, a JSON artifact or a draft in YAML. Raise `Refused` for anything else.

    Nothing in the result has been verified.
    """
    if data.startswith(SQLITE_MAGIC):
        from cartex.core.artifacts.cartridge.artifact import Cartridge

        return Cartridge(data, limits)
    try:
        return read_document(jsontext.parse(data, limits), limits)
    except jsontext.InvalidJson:
        if not re.search(_PLAN_IN_YAML, decode(data)):
            raise
    from cartex.core.artifacts.plan.source import PlanSource

    content = PlanSource(data, limits).value
    if isinstance(content, dict) and "integrity" in content:
        raise Refused(error("json-invalid", "A signed artifact is JSON. Only a draft may be YAML."))
    return read_document(content, limits)


def read_document(content: object, limits: Limits = LIMITS) -> Artifact:
    """Return the artifact for a parsed JSON or YAML value, or raise `UnknownKind`.

    A bare plan, which has steps but no `schemaVersion`, is wrapped as a draft plan artifact.
    """
    fields: JsonObject = content if isinstance(content, dict) else {}
    has_steps = "nodes" in fields or "steps" in fields
    is_bare_plan = has_steps and "schemaVersion" not in fields and "edges" not in fields
    if is_bare_plan:
        from cartex.core.artifacts.plan.artifact import wrap

        fields = wrap(fields)
    module = import_module(f"cartex.core.artifacts.{_document_kind(fields).name}.artifact")
    artifact: Artifact = module.ARTIFACT(fields, limits)
    return artifact


def _document_kind(content: JsonObject) -> Kind:
    """Return the kind that the `schemaVersion` names, or raise `UnknownKind`."""
    declared = content.get("schemaVersion")
    known = {kind.schema_version: kind for kind in KINDS.values() if kind.schema_version}
    if isinstance(declared, str) and declared in known:
        return known[declared]
    if declared is not None:
        message = f"The schemaVersion {quoted(declared)} is not one of {', '.join(known)}."
    elif {"capsule", "capsule_type"} & content.keys():
        message = "This is a bare OACS capsule. Sign it with `cartex capsule bundle`."
    else:
        message = f"This JSON is not an artifact: it lacks a schemaVersion ({', '.join(known)})."
    raise UnknownKind(error("kind-unknown", message))
