"""A plan as an artifact (`cartex.plan/1`): how it is read, checked, summarised and drawn.

A plan lists the tool calls (steps) that an agent means to make. People write it bare, with only its
own keys. To be signed, it is put under the key `plan` of a document that also has an id, a version
and other metadata. Nothing here executes a step or does any I/O.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from cartex.core.artifacts.description import Section, table
from cartex.core.artifacts.discovery import lineage_sections
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.artifacts.plan.builtin import BUILT_IN, BuiltInChecker
from cartex.core.artifacts.plan.ctl import check_formula
from cartex.core.artifacts.plan.formula import Formula, parse_formula
from cartex.core.artifacts.plan.model import PlanFields, PlanFile
from cartex.core.artifacts.plan.plan import Plan, Step, resolve
from cartex.core.artifacts.plan.source import EXTRA_FORMULA_PREFIX
from cartex.core.artifacts.plan.vacuity import why_formula_is_vacuous, why_vacuous
from cartex.core.artifacts.properties import Outcome, passed_vacuously
from cartex.core.base import names
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.kinds import PLAN
from cartex.core.base.limits import Limits
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.review.diagrams import Arrow, Box, draw


def read_plan(value: object, limits: Limits, prefix: str = "") -> Plan:
    """Return the `Plan` for a parsed bare plan. Raise `Refused` if it is invalid or too large.

    `prefix` is the plan's path in its document, such as `plan.`, and is used to locate errors.
    """
    if isinstance(value, dict):
        for key in ("nodes", "steps"):
            if isinstance(steps := value.get(key), list):
                limits.enforce("plan_steps", len(steps), "The number of steps")
    return resolve(PlanFields.read(value, prefix.rstrip(".")), prefix)


def _parse_formulas(plan: Plan, extra: Mapping[str, str], limits: Limits) -> dict[str, Formula]:
    """Parse the plan's formulas and those in `extra`. Raise `Refused` for a bad or repeated one."""
    parsed = {}
    prefix = plan.steps_path[: plan.steps_path.rfind(".") + 1]
    for name, text in (*plan.formulas.items(), *extra.items()):
        where = (
            f"{prefix}properties.{name}"
            if name in plan.formulas
            else f"{EXTRA_FORMULA_PREFIX}{name}"
        )
        if name in BUILT_IN or name in parsed:
            raise Refused(
                error("id-duplicate", "Another property has this name. Rename the formula.", where)
            )
        try:
            parsed[name] = parse_formula(text, plan, limits)
        except Refused as refusal:
            raise refusal.within(where) from None
    return parsed


def decide(
    plan: Plan,
    limits: Limits,
    extra: Mapping[str, str],
    only: Collection[str] = (),
    *,
    reduce: bool = True,
) -> dict[str, Outcome]:
    """Return the outcome of each built-in property and each CTL formula, by name.

    `extra` has formulas to check as well as the plan's own. If `only` isn't empty, just the
    properties that it names are decided. `reduce` leaves out states that can't affect a verdict.
    """
    formulas = _parse_formulas(plan, extra, limits)
    checker = BuiltInChecker(plan, limits.search_budget)
    outcomes = {}
    for name, check in BUILT_IN.items():
        if not only or name in only:
            outcome = check(checker)
            reason = why_vacuous(name, plan.steps) if outcome.ok else None
            outcomes[name] = passed_vacuously(reason) if reason else outcome
    for name, formula in formulas.items():
        if not only or name in only:
            outcome = check_formula(plan, formula, limits.search_budget, reduce=reduce)
            if outcome.ok and (
                reason := why_formula_is_vacuous(plan, formula, limits.search_budget)
            ):
                outcome = replace(outcome, message=reason, vacuous=True)
            outcomes[name] = outcome
    return outcomes


@dataclass(frozen=True, slots=True)
class StepSummary:
    """One step, as `cartex inspect` and the plan's page show it."""

    id: str
    action: str
    after: list[str]
    traits: list[str]
    """Its flags, retries, timeout, resources and locks, each as a short phrase."""


@dataclass(frozen=True, slots=True)
class PlanContents:
    """What a plan holds, as `cartex inspect` and the plan's page show it."""

    steps: list[StepSummary]
    deadline_ms: int | None
    formulas: dict[str, str]
    lineage: list[JsonObject]
    """The artifacts that this one was derived from."""

    def sections(self) -> list[Section]:
        """Return the tables of steps, formulas and lineage, leaving out any that is empty."""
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
        "authorizes": step.authorizes_all,
        "idempotent": step.idempotent,
        f"retries: {step.retries or 'unbounded'}": step.retries != 0,
        f"timeout {step.timeout_ms} ms": step.timeout_ms,
    }
    return [
        *(trait for trait, applies in flags.items() if applies),
        *(f"authorizes {name}" for name in step.authorizes_only or ()),
        *(f"touches {name}" for name in step.resources),
        *(f"locks {name}" for name in step.locks),
    ]


def _box(step: Step) -> Box:
    if step.destructive:
        return Box(step.id, step.action, "danger")
    return Box(step.id, step.action, "guard" if step.authorizes else "plain")


def wrap(plan: JsonObject) -> JsonObject:
    """Return a draft artifact around a bare plan, with its id, name and description taken from it."""
    name = str(plan.get("plan") or plan.get("name") or "")
    description = plan.get("description")
    metadata = {
        "id": names.id_from(name, "plan"),
        "version": names.DEFAULT_VERSION,
        "name": name[:120] if len(name) >= 3 else f"Plan {name}",
        "description": description[:2000] if isinstance(description, str) else None,
    }
    return {
        "schemaVersion": PLAN.schema_version,
        **{key: value for key, value in metadata.items() if value},
        "plan": plan,
    }


class PlanDocument(JsonArtifact):
    """A plan artifact, signed or a draft."""

    kind = PLAN
    signature_version = "cartex.plan-signature/1"
    predicate_type = "urn:cartex:attestation:plan:1"
    subject_prefix = "urn:cartex:plan:"
    field_prefix = "plan"

    @cached_property
    def plan(self) -> Plan:
        """Return the plan inside the document. Raise `Refused` if it is invalid."""
        return read_plan(self.body.get("plan"), self.limits, "plan.")

    def readable(self) -> JsonObject:
        """Return the body with the plan's keys at the top level, so that a diff goes step by step."""
        plan = self.body.get("plan")
        if not isinstance(plan, dict):
            return self.body
        metadata = {key: value for key, value in self.body.items() if key != "plan"}
        return metadata | {f"plan.{key}": value for key, value in plan.items()}

    def rules(self) -> list[Finding]:
        """Raise `Refused` if the plan, a formula or the metadata is invalid. Otherwise return []."""
        _parse_formulas(self.plan, {}, self.limits)
        PlanFile.read(self.body)
        return []

    def properties(self, limits: Limits) -> dict[str, Outcome]:
        """Decide the seven built-in properties and the plan's own formulas."""
        return decide(self.plan, limits, {})

    def diagram(self) -> str | None:
        """Draw the steps and their dependencies as SVG."""
        steps = self.plan.steps
        boxes = [_box(step) for step in steps]
        arrows = [Arrow(steps[parent].id, step.id) for step in steps for parent in step.after]
        return draw("The plan's steps, each below those that it waits for", boxes, arrows)

    def contents(self) -> PlanContents:
        """Summarise the steps, the deadline, the formulas and the lineage."""
        plan = self.plan
        steps = [
            StepSummary(step.id, step.action, plan.ids(step.after), _traits(step))
            for step in plan.steps
        ]
        return PlanContents(
            steps, plan.deadline_ms, plan.formulas, PlanFile.read(self.body).parents
        )


ARTIFACT = PlanDocument
"""The class that `cartex.core.artifacts.reading` looks up by this name."""
