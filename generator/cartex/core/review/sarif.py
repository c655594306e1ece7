"""Write results as a SARIF 2.1.0 log, which CI systems such as GitHub's code scanning display.

A command describes each thing that it found as a `SarifResult`, in plain text, and `sarif_log`
returns the JSON object. All escaping is done here. No file is read or written.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Severity
from cartex.core.base.messages import printable
from cartex.core.parsing.jsontext import JsonObject

_LINK_SYNTAX = re.compile(r"[\\\[\]]")


@dataclass(frozen=True, slots=True)
class SarifRule:
    """One kind of result, such as a finding's code or a plan's property."""

    id: str
    summary: str
    """One short sentence, which becomes an alert's title."""
    description: str
    help: str
    """What to do about a result of this kind."""


@dataclass(frozen=True, slots=True)
class SarifLocation:
    """A line of a file. A result that has no line is shown on the first."""

    uri: str
    """The file's path, percent-encoded. GitHub wants it relative to the repository's top folder."""
    line: int | None = None


@dataclass(frozen=True, slots=True)
class SarifResult:
    """One thing that was found."""

    rule: SarifRule
    severity: Severity
    message: str
    location: SarifLocation
    subject: Sequence[str] = ()
    """What in the file it is about, such as the ids of steps, without line numbers.

    With the rule and the file, this identifies the result from one commit to the next.
    """
    trace: Sequence[tuple[SarifLocation, str]] = ()
    """The events that lead to it, each with its description."""


def sarif_log(results: Iterable[SarifResult], version: str) -> JsonObject:
    """Return a log of one run, with the rules that its results use. `version` is Cartex's."""
    rules: dict[str, SarifRule] = {}
    occurrences: Counter[str] = Counter()
    written = []
    for result in results:
        rules.setdefault(result.rule.id, result.rule)
        identity = ascii([result.rule.id, result.location.uri, *result.subject])
        occurrences[identity] += 1
        fingerprint = f"{sha256_hex(identity.encode())[:16]}:{occurrences[identity]}"
        written.append(_result_json(result, fingerprint))
    described = [_rule_json(rules[name]) for name in sorted(rules)]
    driver = {"name": "cartex", "version": version, "rules": described}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": written}],
    }


def _rule_json(rule: SarifRule) -> JsonObject:
    return {
        "id": rule.id,
        "shortDescription": _message(rule.summary),
        "fullDescription": _message(rule.description),
        "help": _message(rule.help),
    }


def _result_json(result: SarifResult, fingerprint: str) -> JsonObject:
    written: JsonObject = {
        "ruleId": result.rule.id,
        "level": "note" if result.severity == "info" else result.severity,
        "message": _message(result.message),
        "locations": [_location_json(result.location)],
        # This is the only key under which GitHub looks for a fingerprint.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }
    if result.trace:
        events = [
            {"location": _location_json(location) | {"message": _message(text)}}
            for location, text in result.trace
        ]
        written["codeFlows"] = [{"threadFlows": [{"locations": events}]}]
    return written


def _location_json(location: SarifLocation) -> JsonObject:
    region = {"startLine": location.line or 1}
    return {"physicalLocation": {"artifactLocation": {"uri": location.uri}, "region": region}}


def _message(text: str) -> JsonObject:
    """Return a message that shows `text` as it is.

    Even in a plain message, SARIF reads `[a](b)` as a link (3.11.6) and `{0}` as a placeholder
    (3.11.5).
    """
    escaped = _LINK_SYNTAX.sub(r"\\\g<0>", printable(text))
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}
