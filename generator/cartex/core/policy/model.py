"""The model of `cartex-policy.toml`, and its parser. This module does no I/O.

The model is strict, because a rule that is misspelt and ignored would let everything through.
"""

import re
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from cartex.core.base import names
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.base.messages import quoted
from cartex.core.base.specs import Spec
from cartex.core.base.versions import range_matcher
from cartex.core.parsing import tomltext
from cartex.core.parsing.models import KeyId, Model, Text1000
from cartex.core.policy.matching import normal_source
from cartex.core.review.facts import KINDS_BY_URGENCY

RULES = (
    *KINDS_BY_URGENCY,
    "publishers",
    "sources",
    "keys",
    "licenses",
    "hosts",
    "unsigned",
    "unmanaged",
)
"""The names by which violations and exceptions refer to a rule."""


def _one_of(choices: tuple[str, ...]) -> tuple[AfterValidator, WithJsonSchema]:
    """Return the annotations for a string that must be one of `choices`."""

    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f"{quoted(value)} is not one of {', '.join(choices)}")
        return value

    return AfterValidator(check), WithJsonSchema({"enum": list(choices)})


def _matching(pattern: str, expected: str) -> tuple[AfterValidator, WithJsonSchema]:
    """Return the annotations for a string that must match `pattern`, which `expected` describes."""

    def check(value: str) -> str:
        if not names.is_valid(pattern, value):
            raise ValueError(f"{quoted(value)} is not {expected}")
        return value

    return AfterValidator(check), WithJsonSchema({"type": "string", "pattern": f"^(?:{pattern})$"})


def _require_source(value: str) -> str:
    if normal_source(value) is None or "*" in value:
        raise ValueError(
            f"{quoted(value)} is not a URL, a git address or an absolute path. It covers all that "
            "lies under it, and can't hold '*' or '..'"
        )
    return value


def _require_artifact(value: str) -> str:
    if not Spec.fits(value):
        if not re.fullmatch(r"[^/\\@:*]{1,255}", value):
            raise ValueError(
                f"{quoted(value)} is neither PUBLISHER/ID[@RANGE] nor, for unsigned content, "
                "its folder's name alone"
            )
    elif (version_range := Spec.parse(value).range) is not None:
        try:
            range_matcher(version_range)
        except UsageError as problem:
            raise ValueError(str(problem).removesuffix(".")) from None
    return value


def _date_if_text(value: object) -> object:
    is_date = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    return date.fromisoformat(str(value)) if is_date else value


_Publisher = Annotated[
    str,
    *_matching(
        rf"{names.PUBLISHER}|[a-z0-9][a-z0-9._/-]*[./]\*",
        "a lowercase publisher, such as org.example or org.example.*",
    ),
]
_Host = Annotated[
    str,
    *_matching(
        r"(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\]",
        "a lowercase host with no scheme or port, such as example.org or *.example.org",
    ),
]
_License = Annotated[
    str,
    *_matching(
        r"[A-Za-z0-9.+-]+(?: WITH [A-Za-z0-9.+-]+)?", "one SPDX licence id, such as Apache-2.0"
    ),
]
_FactKind = Annotated[str, *_one_of(KINDS_BY_URGENCY)]
_Rule = Annotated[str, *_one_of(RULES)]


class AllowRules(Model):
    """What is allowed. A list that is left out allows everything, and an empty one nothing."""

    publishers: list[_Publisher] | None = None
    sources: list[Annotated[str, AfterValidator(_require_source)]] | None = None
    keys: list[KeyId] | None = None
    licenses: list[_License] | None = None
    hosts: list[_Host] | None = None


class DenyRules(Model):
    """What is refused."""

    facts: list[_FactKind] = []
    unsigned: bool | None = None
    """By default, unsigned content can be installed unless publishers or keys are listed."""
    unmanaged: bool = False
    """Whether to refuse skills that are in a project, but that Cartex did not install."""


class PolicyException(Model):
    """Permission for one artifact to break one rule of this file, up to and including a date in UTC."""

    artifact: Annotated[str, AfterValidator(_require_artifact)]
    rule: _Rule
    reason: Text1000
    expires: Annotated[date, BeforeValidator(_date_if_text)]


class PolicyFile(Model):
    """The content of one `cartex-policy.toml`. Every key is optional."""

    format: Literal[1] = 1
    allow: AllowRules = Field(default_factory=AllowRules)
    deny: DenyRules = Field(default_factory=DenyRules)
    exceptions: list[PolicyException] = []


def parse_policy(data: bytes, name: str, limits: Limits = LIMITS) -> PolicyFile:
    """Parse the policy file called `name`. Raise `Refused`, with the reason, if it is invalid."""
    try:
        limits.enforce("policy_bytes", len(data), "The file's size")
        return PolicyFile.read(tomltext.parse(data, limits))
    except Refused as refusal:
        raise invalid_policy(refusal.within(name), name) from None


def invalid_policy(cause: Refused, name: str) -> Refused:
    """Return the exception for a policy file that can't be used, with the findings of `cause`."""
    message = "This policy can't be read, so nothing that it governs is allowed until it is fixed."
    return Refused(*cause.findings, error("policy-invalid", message, name))
