"""A plan as a signed artifact, `cartex.plan/1`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from cartex.core.artifacts.description import Section, table
from cartex.core.artifacts.discovery import lineage_sections
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.artifacts.plan.builtin import BUILT_IN, Checker
from cartex.core.artifacts.plan.ctl import check_formula
from cartex.core.artifacts.plan.formula import Formula, parse_formula
from cartex.core.artifacts.plan.model import PlanFields, PlanFile
from cartex.core.artifacts.plan.plan import Plan, Step, resolve
from cartex.core.artifacts.properties import Outcome
from cartex.core.base import names
from cartex.core.base.collector import collector_paused
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.kinds import PLAN
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.review.diagrams import Arrow, Box, draw


@collector_paused()
def read_plan(value: object, limits: Limits, prefix: str = "") -> Plan:
    for key in ("nodes", "steps") if isinstance(value, dict) else ():
        if isinstance(value, dict) and isinstance(steps := value.get(key), list):
            limits.enforce("plan_steps", len(steps), "The number of steps")
    return resolve(PlanFields.read(value, prefix.rstrip(".")), prefix)


def _formulas(plan: Plan, extra: Mapping[str, str]) -> dict[str, Formula]:
    parsed = {}
    prefix = plan.steps_path[: plan.steps_path.rfind(".") + 1]
    for name, text in (*plan.formulas.items(), *extra.items()):
        where = f"{prefix}properties.{name}" if name in plan.formulas else f"formula {name}"
        if name in BUILT_IN or name in parsed:
            raise Refused(
                error("id-duplicate", "Another property has this name. Rename the formula.", where)
            )
        try:
            parsed[name] = parse_formula(text, plan)
        except Refused as refusal:
            raise refusal.within(where) from None
    return parsed


@collector_paused()
def decide(
    plan: Plan,
    limits: Limits,
    extra: Mapping[str, str],
    only: Collection[str] = (),
    *,
    reduce: bool = True,
) -> dict[str, Outcome]:
    formulas, checker = _formulas(plan, extra), Checker(plan, limits.search_budget)
    return {
        name: check(checker) for name, check in BUILT_IN.items() if not only or name in only
    } | {
        name: check_formula(plan, formula, limits.search_budget, reduce=reduce)
        for name, formula in formulas.items()
        if not only or name in only
    }


@dataclass(frozen=True, slots=True)
class StepSummary:
    id: str
    action: str
    after: list[str]
    traits: list[str]


@dataclass(frozen=True, slots=True)
class PlanContents:
    steps: list[StepSummary]
    deadline_ms: int | None
    formulas: dict[str, str]
    lineage: list[JsonObject]

    def sections(self) -> list[Section]:
        steps = [(step.id, step.action, step.after, step.traits) for step in self.steps]
        note = f"The deadline is {self.deadline_ms:,} ms." if self.deadline_ms is not None else ""
        return [
            *table("Steps", ("Step", "Action", "After", "Traits"), steps, note),
            *table("Formulas", ("Name", "Formula"), self.formulas.items()),
            *lineage_sections(self.lineage),
        ]


def _traits(step: Step) -> list[str]:
    flags = {
        "destructive": step.destructive,
        "needs authorization": step.needs_auth and not step.destructive,
        "authorizes": step.authorizes,
        "idempotent": step.idempotent,
        f"retries: {step.retries or 'unbounded'}": step.retries != 0,
        f"timeout {step.timeout_ms} ms": step.timeout_ms,
    }
    held = [f"touches {name}" for name in step.resources] + [f"locks {name}" for name in step.locks]
    return [trait for trait, applies in flags.items() if applies] + held


def wrap(plan: JsonObject) -> JsonObject:
    """A bare plan as a draft artifact, with the discovery fields that it can supply itself."""
    name = str(plan.get("plan") or plan.get("name") or "")
    card = {
        "id": names.id_from(name, "plan"),
        "version": names.DEFAULT_VERSION,
        "name": name[:120] if len(name) >= 3 else f"Plan {name}",
        "description": text[:2000] if isinstance(text := plan.get("description"), str) else None,
    }
    return {
        "schemaVersion": PLAN.schema_version,
        **{k: v for k, v in card.items() if v},
        "plan": plan,
    }


class PlanDocument(JsonArtifact):
    kind = PLAN
    signature_version = "cartex.plan-signature/1"
    predicate_type = "urn:cartex:attestation:plan:1"
    subject_prefix = "urn:cartex:plan:"
    field_prefix = "plan"

    @cached_property
    def plan(self) -> Plan:
        return read_plan(self.body.get("plan"), LIMITS, "plan.")

    def readable(self) -> JsonObject:
        """The steps come to the top, so that a diff goes step by step."""
        inner = self.body.get("plan")
        if not isinstance(inner, dict):
            return self.body
        return {k: v for k, v in self.body.items() if k != "plan"} | {
            f"plan.{k}": v for k, v in inner.items()
        }

    def rules(self) -> list[Finding]:
        _formulas(self.plan, {})
        PlanFile.read(self.body)
        return []

    def properties(self, limits: Limits) -> dict[str, Outcome]:
        return decide(self.plan, limits, {})

    def diagram(self) -> str | None:
        steps = self.plan.steps
        boxes = [
            Box(s.id, s.action, "danger" if s.destructive else "guard" if s.authorizes else "plain")
            for s in steps
        ]
        arrows = [Arrow(steps[parent].id, step.id) for step in steps for parent in step.after]
        return draw("The plan's steps, each below those that it waits for", boxes, arrows)

    def contents(self) -> PlanContents:
        plan = self.plan
        steps = [StepSummary(s.id, s.action, plan.ids(s.after), _traits(s)) for s in plan.steps]
        return PlanContents(
            steps, plan.deadline_ms, plan.formulas, PlanFile.read(self.body).parents
        )


ARTIFACT = PlanDocument
