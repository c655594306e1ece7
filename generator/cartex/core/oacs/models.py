"""The shapes of OACS's records.

They follow OACS's schemas, and also allow the keys and values that `acs` prints against those
schemas. Those are marked "acs".
"""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from cartex.core.parsing.models import Integer, Model, Positive

Object = dict[str, Any]
Depth = Annotated[int, Field(ge=0, le=5)]
Availability = Literal["active", "inactive", "deprecated"]
Risk = Literal["low", "medium", "high"]
Outcome = Literal["requested", "completed", "denied", "failed"]
ActorType = Literal["human", "agent", "application", "tool", "service", "organization"]

FIRST_HYPOTHESIS_DEPTH = 3
"""D0 to D2 may back a factual claim. D3 to D5 are hypotheses."""


class Stored(Model):
    """The columns that `acs` keeps for every stored record."""

    id: str
    namespace: str = "default"
    scope: list[str] = []
    owner_actor_id: str | None = None
    created_at: str = ""  # acs
    updated_at: str = ""  # acs
    content_hash: str = ""  # acs


class Actor(Stored):
    model_config = ConfigDict(extra="allow")

    type: ActorType
    name: str
    status: str
    created_at: str


class Attribution(Model):
    source_actor_id: str | None = None
    source_actor_type: ActorType | Literal["system"] | None = None
    recorded_by_actor_id: str | None = None
    role: Literal[
        "user_instruction", "agent_decision", "tool_observation", "project_policy",
        "human_approval", "derived_memory", "system_policy",
    ]  # fmt: skip
    confidence: Annotated[float, Field(ge=0, le=1)] = 1.0


class EvidenceItem(Model):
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
    model_config = ConfigDict(extra="ignore")

    text: str = ""
    kind: str = "fact"
    tags: list[str] = []
    confidence: float = 1.0
    evidence: list[EvidenceItem] = []
    attribution: Attribution | None = None


class MemoryRecord(Stored):
    memory_type: str
    depth: Depth
    lifecycle_status: str = "active"
    status: str
    namespace: str
    scope: list[str]
    content: MemoryContent = Field(default_factory=MemoryContent)
    evidence_refs: list[str] = []
    supersedes: str | None = None
    policy_warnings: list[Any] = []  # acs

    @property
    def is_hypothesis(self) -> bool:
        return self.depth >= FIRST_HYPOTHESIS_DEPTH

    @property
    def is_active(self) -> bool:
        return self.status == self.lifecycle_status == "active"


class EvidenceRef(Stored):
    kind: str
    uri: str
    content_hash: str
    sensitive: bool = False
    public_payload: Object = {}
    status: str = "active"  # acs
    sensitive_ciphertext: str | None = None  # acs
    sensitive_nonce: str | None = None  # acs


class RuleManifest(Stored):
    name: str
    priority: Integer = 100
    rule_kind: str
    content: str
    applies_to: list[str] = []
    enforcement_mode: Literal[
        "block", "warn", "confirm", "annotate", "rank",
        "require_confirmation", "annotate_context",  # acs
    ]  # fmt: skip
    blocking: bool = False
    evidence_refs: list[str] = []
    status: Availability


class CapabilityGrant(Stored):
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


class AuditEvent(Stored):
    operation: str
    actor_id: str | None
    target_id: str | None = None
    created_at: str
    metadata: Object = {}
    previous_hash: str | None = None
    content_hash: str
    status: str = "active"


class SkillManifest(Stored):
    name: str
    description: str = ""
    version: str
    entrypoint: str
    instructions: str = ""
    required_memory_types: list[str] = []
    required_rules: list[str] = []
    required_tools: list[str] = []
    input_schema: Object = {}
    output_schema: Object = {}
    permissions: Object = {}
    status: Availability
    source_path: str | None = None


class ToolBinding(Stored):
    name: str
    type: Literal["local_cli", "python_function", "http", "mcp"]
    description: str = ""
    command: str | None = None
    http: Object | None = None
    mcp_ref: str | None = None
    input_schema: Object = {}
    output_schema: Object = {}
    permissions: Object = {}
    risk_level: Risk
    status: Availability


class McpBinding(Stored):
    name: str
    server_name: str
    transport: Literal["stdio", "sse", "http"]
    command: str | None = None
    args: list[str] = []
    env: Object = {}
    capabilities: list[str] = []
    allowed_tools: list[str] = []
    risk_level: Risk
    status: Availability


class ContextCapsule(Model):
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
    permissions: Object
    expires_at: str | None = None
    audit_refs: list[str] = []
    checksum: str


class ExportIntegrity(Model):
    schema_version: Literal["0.1"]
    algorithm: Literal["HMAC-SHA256"]
    payload_checksum: str
    mac: str | None = None
    signature: str | None = None
    """OACS's old name for `mac`. It is no signature."""
    signed_at: str
    key_ref: str

    @model_validator(mode="after")
    def _has_mac(self) -> Self:
        if self.mac is None and self.signature is None:
            raise ValueError("it needs a mac")
        return self


class ContextCapsuleExport(Model):
    export_type: Literal["context_capsule_export"]
    version: Literal["0.1"]
    capsule: Object
    """Read as a record of its own."""
    integrity: ExportIntegrity


class ProtectedRef(Model):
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
    def _secret_has_locator(self) -> Self:
        if self.protected_type == "secret" and not (self.provider and self.uri):
            raise ValueError("a secret needs provider and uri, which locate it in a vault")
        return self


class ToolCallResult(Model):
    id: str
    tool_id: str
    tool_name: str
    tool_type: str
    actor_id: str | None = None
    attribution: Attribution | None = None
    scope: list[str] = []
    input: Object
    output: Object
    evidence_ref: str | None = None
    executed: bool
    status: str
    policy_warnings: list[Any] = []  # acs


class Operation(Model):
    id: str
    status: Outcome
    actor_id: str | None
    scope: list[str] = []
    arguments: Object = {}
    result: Object = {}
    audit_event_id: str | None = None
    created_at: str


class ContextOperation(Operation):
    operation: Literal[
        "context.build", "context.read", "context.explain", "context.reduce", "context.expand",
        "context.lock", "context.mount", "context.unmount", "context.export", "context.import",
    ]  # fmt: skip
    agent_id: str | None = None
    capsule_id: str | None = None
    token_budget: Integer | None = None


class MemoryOperation(Operation):
    operation: Literal[
        "memory.observe", "memory.propose", "memory.commit", "memory.query", "memory.read",
        "memory.correct", "memory.deprecate", "memory.supersede", "memory.forget", "memory.blur",
        "memory.sharpen", "memory.audit", "memory.export", "memory.import",
    ]  # fmt: skip
    target_id: str | None = None
    namespace: str = "default"
    depth: Depth | None = None


class MemoryCall(Model):
    id: Annotated[str, Field(pattern=r"^mcall_[A-Za-z0-9_]+$")]
    op: Literal["memory.query", "memory.query.deepen", "memory.read", "memory.extract_evidence"]
    status: Literal["completed", "denied", "failed"]
    arguments: Object
    result: Object


class MemoryLoopRun(Model):
    final_answer: str
    context_capsule_id: str
    intent: Object = {}
    memories_used: list[str]
    tools_used: list[str] = []
    rules_applied: list[str] = []
    proposed_memories: list[str] = []
    committed_memories: list[str] = []
    audit_trail: list[str] = []
    memory_calls: list[MemoryCall]
    evidence: list[Object]
    model_prompt: str | None = None
    context_policy: Object = {}
    operation_metrics: Object


class RetrievalQuery(Model):
    text: str
    scope: list[str]
    limit: Positive
    provider: str = ""


class RetrievalHit(Model):
    memory_id: str
    depth: Depth
    score: float
    reasons: list[str]
    evidence_values: list[str] = []
    evidence_refs: list[str] = []
    used_as_factual_evidence: bool = False


class RetrievalResult(Model):
    provider: str
    query: RetrievalQuery
    hits: list[RetrievalHit]


class Ordering(Model):
    field: str
    direction: Literal["asc", "desc"]


class StorageSelector(Model):
    table: str
    filters: Object = {}
    order_by: list[Ordering] = []
    limit: Positive | None = None
