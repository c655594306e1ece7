"""Define the fields of each type of OACS record, as pydantic models that validate JSON.

OACS is a JSON format for the context that agents share, and `acs` is its own program. The models
follow OACS's schemas. They also allow the keys and values that `acs` prints although the schemas
forbid them, which are marked "acs only".

The models only hold data. No command, address or query in a record is run or contacted here.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import Integer, Model, Positive

Depth = Annotated[int, Field(ge=0, le=5)]
Availability = Literal["active", "inactive", "deprecated"]
Risk = Literal["low", "medium", "high"]
OperationStatus = Literal["requested", "completed", "denied", "failed"]
ActorType = Literal["human", "agent", "application", "tool", "service", "organization"]

FIRST_HYPOTHESIS_DEPTH = 3
"""A memory has a depth from D0 to D5. D0 to D2 may back a factual claim, and the rest may not."""


class StoredRecord(Model):
    """The fields that `acs` keeps for every record in its database."""

    id: str
    namespace: str = "default"
    scope: list[str] = []
    owner_actor_id: str | None = None
    created_at: str = ""  # acs only
    updated_at: str = ""  # acs only
    content_hash: str = ""  # acs only


class Actor(StoredRecord):
    """A person, agent, program or organization that can own records and hold grants."""

    model_config = ConfigDict(extra="allow")

    type: ActorType
    name: str
    status: str
    created_at: str


class Attribution(Model):
    """Who a piece of information came from, in what role, and who recorded it."""

    source_actor_id: str | None = None
    source_actor_type: ActorType | Literal["system"] | None = None
    recorded_by_actor_id: str | None = None
    role: Literal[
        "user_instruction", "agent_decision", "tool_observation", "project_policy",
        "human_approval", "derived_memory", "system_policy",
    ]  # fmt: skip
    confidence: Annotated[float, Field(ge=0, le=1)] = 1.0


class EvidenceItem(Model):
    """A piece of evidence that is embedded in a memory, rather than linked by id."""

    evidence_kind: str = "claim"
    claim: str
    value: str
    source_ref: str | None = None
    confidence: float = 1.0
    depth: Depth | None = None
    scope: list[str] = []
    participant: str | None = None
    day: Integer | None = None
    slot: str = "evidence"
    order: Integer | None = None
    trajectory_step: Integer | None = None
    attribution: Attribution | None = None


class MemoryContent(Model):
    """What a memory says. This is the part that the memory's `content_hash` covers."""

    model_config = ConfigDict(extra="ignore")

    text: str = ""
    kind: str = "fact"
    tags: list[str] = []
    confidence: float = 1.0
    evidence: list[EvidenceItem] = []
    attribution: Attribution | None = None


class MemoryRecord(StoredRecord):
    """Something that an agent remembers: a fact or a hypothesis, depending on its depth."""

    memory_type: str
    depth: Depth
    lifecycle_status: str = "active"
    status: str
    namespace: str
    scope: list[str]
    content: MemoryContent = Field(default_factory=MemoryContent)
    evidence_refs: list[str] = []
    supersedes: str | None = None
    policy_warnings: list[Any] = []  # acs only

    @property
    def is_hypothesis(self) -> bool:
        """Return whether the memory's depth is too great for it to back a factual claim."""
        return self.depth >= FIRST_HYPOTHESIS_DEPTH

    @property
    def is_active(self) -> bool:
        """Return whether the memory is in use, rather than only proposed or no longer valid."""
        return self.status == self.lifecycle_status == "active"


class EvidenceRef(StoredRecord):
    """A piece of evidence, such as a tool's output, that other records cite by id."""

    kind: str
    uri: str
    content_hash: str
    sensitive: bool = False
    public_payload: JsonObject = {}
    status: str = "active"  # acs only
    sensitive_ciphertext: str | None = None  # acs only
    sensitive_nonce: str | None = None  # acs only


class RuleManifest(StoredRecord):
    """A rule for an agent to follow, and how strictly it is to be enforced."""

    name: str
    priority: Integer = 100
    rule_kind: str
    content: str
    applies_to: list[str] = []
    enforcement_mode: Literal[
        "block", "warn", "confirm", "annotate", "rank",
        "require_confirmation", "annotate_context",  # acs only
    ]  # fmt: skip
    blocking: bool = False
    evidence_refs: list[str] = []
    status: Availability


class CapabilityGrant(StoredRecord):
    """The operations that one actor is allowed or denied, and the limits on them."""

    subject_actor_id: str
    issuer_actor_id: str
    allowed_operations: list[str]
    denied_operations: list[str] = []
    memory_depth_allowed: Depth = 2
    namespaces_allowed: list[str] = ["default"]
    tools_allowed: list[str] = []
    skills_allowed: list[str] = []
    expires_at: str | None = None
    signature: str | None = None
    status: str


class AuditEvent(StoredRecord):
    """An entry in the audit log. It holds the hash of the entry before it."""

    operation: str
    actor_id: str | None
    target_id: str | None = None
    created_at: str
    metadata: JsonObject = {}
    previous_hash: str | None = None
    content_hash: str
    status: str = "active"


class SkillManifest(StoredRecord):
    """The description of a skill, with the rules and tools that it requires."""

    name: str
    description: str = ""
    version: str
    entrypoint: str
    instructions: str = ""
    required_memory_types: list[str] = []
    required_rules: list[str] = []
    required_tools: list[str] = []
    input_schema: JsonObject = {}
    output_schema: JsonObject = {}
    permissions: JsonObject = {}
    status: Availability
    source_path: str | None = None


class ToolBinding(StoredRecord):
    """The description of a tool that an agent can call, and of how it is called."""

    name: str
    type: Literal["local_cli", "python_function", "http", "mcp"]
    description: str = ""
    command: str | None = None
    http: JsonObject | None = None
    mcp_ref: str | None = None
    input_schema: JsonObject = {}
    output_schema: JsonObject = {}
    permissions: JsonObject = {}
    risk_level: Risk
    status: Availability


class McpBinding(StoredRecord):
    """How to reach a Model Context Protocol (MCP) server, and which tools are allowed."""

    name: str
    server_name: str
    transport: Literal["stdio", "sse", "http"]
    command: str | None = None
    args: list[str] = []
    env: JsonObject = {}
    capabilities: list[str] = []
    allowed_tools: list[str] = []
    risk_level: Risk
    status: Availability


class ContextCapsule(Model):
    """The context for one task: the ids of the records to use, and the permissions."""

    id: str
    version: Literal["0.1"]
    capsule_type: Literal["context_capsule"]
    purpose: str
    task_id: str | None = None
    actor_id: str | None = None
    agent_id: str | None = None
    scope: list[str]
    token_budget: Integer
    included_memories: list[str] = []
    included_rules: list[str] = []
    included_skills: list[str] = []
    included_tools: list[str] = []
    evidence_refs: list[str] = []
    forbidden_assumptions: list[str] = []
    permissions: JsonObject
    expires_at: str | None = None
    audit_refs: list[str] = []
    checksum: str


class ExportIntegrity(Model):
    """An exported capsule's hash, and its HMAC under the exporting database's key."""

    schema_version: Literal["0.1"]
    algorithm: Literal["HMAC-SHA256"]
    payload_checksum: str
    mac: str | None = None
    signature: str | None = None
    """OACS's old name for `mac`. It holds the same HMAC, and is not a digital signature."""
    signed_at: str
    key_ref: str

    @model_validator(mode="after")
    def _require_mac(self) -> Self:
        if self.mac is None and self.signature is None:
            raise ValueError("it needs a mac")
        return self


class ContextCapsuleExport(Model):
    """A capsule as `acs` exports it, together with its hash and HMAC."""

    export_type: Literal["context_capsule_export"]
    version: Literal["0.1"]
    capsule: JsonObject
    """The capsule, which is validated separately as a record of its own."""
    integrity: ExportIntegrity


class ProtectedRef(Model):
    """A reference to a secret or a sensitive fact, which doesn't hold the value itself."""

    id: str
    protected_type: Literal["secret", "sensitive_fact"]
    label: str
    sensitivity: Literal["internal", "confidential", "restricted"]
    provider: str = ""
    uri: str = ""
    namespace: str = "default"
    scope: list[str] = []
    allowed_tools: list[str] = []
    projection: Literal["ref_only", "redacted"]
    status: Literal["active", "revoked", "expired"]

    @model_validator(mode="after")
    def _require_location_of_secret(self) -> Self:
        if self.protected_type == "secret" and not (self.provider and self.uri):
            raise ValueError("a secret needs provider and uri, which locate it in a vault")
        return self


class ToolCallResult(Model):
    """The input and output of one call to a tool."""

    id: str
    tool_id: str
    tool_name: str
    tool_type: str
    actor_id: str | None = None
    attribution: Attribution | None = None
    scope: list[str] = []
    input: JsonObject
    output: JsonObject
    evidence_ref: str | None = None
    executed: bool
    status: str
    policy_warnings: list[Any] = []  # acs only


class Operation(Model):
    """The fields that the records of all operations share: who asked, and with what result."""

    id: str
    status: OperationStatus
    actor_id: str | None
    scope: list[str] = []
    arguments: JsonObject = {}
    result: JsonObject = {}
    audit_event_id: str | None = None
    created_at: str


class ContextOperation(Operation):
    """The record of an operation on a capsule, such as building or exporting it."""

    operation: Literal[
        "context.build", "context.read", "context.explain", "context.reduce", "context.expand",
        "context.lock", "context.mount", "context.unmount", "context.export", "context.import",
    ]  # fmt: skip
    agent_id: str | None = None
    capsule_id: str | None = None
    token_budget: Integer | None = None


class MemoryOperation(Operation):
    """The record of an operation on a memory, such as proposing or reading it."""

    operation: Literal[
        "memory.observe", "memory.propose", "memory.commit", "memory.query", "memory.read",
        "memory.correct", "memory.deprecate", "memory.supersede", "memory.forget", "memory.blur",
        "memory.sharpen", "memory.audit", "memory.export", "memory.import",
    ]  # fmt: skip
    target_id: str | None = None
    namespace: str = "default"
    depth: Depth | None = None


class MemoryCall(Model):
    """One query or read of memory that an agent made during a `MemoryLoopRun`."""

    id: Annotated[str, Field(pattern=r"^mcall_[A-Za-z0-9_]+$")]
    op: Literal["memory.query", "memory.query.deepen", "memory.read", "memory.extract_evidence"]
    status: Literal["completed", "denied", "failed"]
    arguments: JsonObject
    result: JsonObject


class MemoryLoopRun(Model):
    """The record of how an agent answered one request, and which memories it used."""

    final_answer: str
    context_capsule_id: str
    intent: JsonObject = {}
    memories_used: list[str]
    tools_used: list[str] = []
    rules_applied: list[str] = []
    proposed_memories: list[str] = []
    committed_memories: list[str] = []
    audit_trail: list[str] = []
    memory_calls: list[MemoryCall]
    evidence: list[JsonObject]
    model_prompt: str | None = None
    context_policy: JsonObject = {}
    operation_metrics: JsonObject


class RetrievalQuery(Model):
    """A search for memories."""

    text: str
    scope: list[str]
    limit: Positive
    provider: str = ""


class RetrievalHit(Model):
    """One memory that a search found, with its score."""

    memory_id: str
    depth: Depth
    score: float
    reasons: list[str]
    evidence_values: list[str] = []
    evidence_refs: list[str] = []
    used_as_factual_evidence: bool = False


class RetrievalResult(Model):
    """A search for memories, together with what it found."""

    provider: str
    query: RetrievalQuery
    hits: list[RetrievalHit]


class Ordering(Model):
    """One sort key of a `StorageSelector`."""

    field: str
    direction: Literal["asc", "desc"]


class StorageSelector(Model):
    """A database query, given as filters and sort keys rather than as SQL."""

    table: str
    filters: JsonObject = {}
    order_by: list[Ordering] = []
    limit: Positive | None = None
