"""Convert the reports of `cartex plan check` to SARIF 2.1.0, which CI systems show as annotations.

The result is a JSON object, which the caller prints. No file is read or written.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cartex.core.artifacts.plan.check import PlanReport
from cartex.core.artifacts.plan.source import PlanSource
from cartex.core.base.findings import Refused
from cartex.core.base.limits import LIMITS
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject

_MAX_TRACE_EVENTS = 200  # A longer counterexample keeps only its last events.


def sarif(checked: Iterable[tuple[str, bytes, PlanReport]], version: str) -> JsonObject:
    """Return one SARIF log, given the URI, the content and the report of each file.

    `version` is the version of Cartex.
    """
    results = [result for uri, data, report in checked for result in _results(uri, data, report)]
    rules = [{"id": name} for name in sorted({result["ruleId"] for result in results})]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [
            {
                "tool": {"driver": {"name": "cartex", "version": version, "rules": rules}},
                "results": results,
            }
        ],
    }


def _results(uri: str, data: bytes, report: PlanReport) -> Iterator[JsonObject]:
    """Yield a result for each finding, and for each property that failed or is unknown."""
    for finding in report.findings:
        line = re.match(r"line (\d+)", finding.where)
        yield {
            "ruleId": finding.code,
            "level": "note" if finding.severity == "info" else finding.severity,
            "message": {"text": finding.message},
            "locations": [_location(uri, int(line[1]) if line else None)],
        }
    failing = {name: outcome for name, outcome in report.properties.items() if not outcome.ok}
    line_of_step = _step_lines(data) if failing else {}
    for name, outcome in failing.items():
        first_line = line_of_step.get(outcome.steps[0]) if outcome.steps else None
        result: JsonObject = {
            "ruleId": name,
            "level": "error",
            "message": {"text": f"{outcome.message} {outcome.mend}"},
            "locations": [_location(uri, first_line)],
        }
        flow = []
        for event in outcome.trace[-_MAX_TRACE_EVENTS:]:
            location = _location(uri, line_of_step.get(event.step))
            flow.append({"location": location | {"message": {"text": str(event)}}})
        if flow:
            result["codeFlows"] = [{"threadFlows": [{"locations": flow}]}]
        yield result


def _location(uri: str, line: int | None) -> JsonObject:
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}
    }


def _step_lines(data: bytes) -> dict[str, int | None]:
    """Return the line on which each step or workflow node starts, by its id."""
    lines = {}
    with suppress(Refused):
        source = PlanSource(data, LIMITS)
        for path, _, value in jsontext.walk(source.value):
            if match := re.fullmatch(r"(?:plan\.)?(?:nodes|steps)\[(\d+)\]", path):
                written_id, default_id = value.get("id"), f"step_{int(match[1]) + 1}"
                lines[default_id if written_id is None else str(written_id)] = source.line(path)
    return lines
