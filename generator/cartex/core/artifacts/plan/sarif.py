"""Plan reports as SARIF 2.1.0, which CI systems turn into annotations."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cartex.core.artifacts.plan.check import PlanReport
from cartex.core.artifacts.plan.source import PlanSource
from cartex.core.base.findings import Refused
from cartex.core.base.limits import LIMITS
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject


def sarif(checked: Iterable[tuple[str, bytes, PlanReport]], version: str) -> JsonObject:
    """For each file: its URI, its content, and its report."""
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
    def place(line: int | None) -> JsonObject:
        return {
            "physicalLocation": {
                "artifactLocation": {"uri": uri},
                "region": {"startLine": line or 1},
            }
        }

    for finding in report.findings:
        line = re.match(r"line (\d+)", finding.where)
        yield {
            "ruleId": finding.code,
            "level": "note" if finding.severity == "info" else finding.severity,
            "message": {"text": finding.message},
            "locations": [place(int(line[1]) if line else None)],
        }
    failing = {name: outcome for name, outcome in report.properties.items() if not outcome.ok}
    lines = _step_lines(data) if failing else {}
    for name, outcome in failing.items():
        flow = [
            {"location": place(lines.get(e.step)) | {"message": {"text": str(e)}}}
            for e in outcome.trace[-200:]
        ]
        yield {
            "ruleId": name,
            "level": "error",
            "message": {"text": f"{outcome.message} {outcome.mend}"},
            "locations": [place(lines.get(outcome.steps[0]) if outcome.steps else None)],
            **({"codeFlows": [{"threadFlows": [{"locations": flow}]}]} if flow else {}),
        }


def _step_lines(data: bytes) -> dict[str, int | None]:
    lines = {}
    with suppress(Refused):
        source = PlanSource(data, LIMITS)
        for path, _, value in jsontext.walk(source.value):
            if step := re.fullmatch(r"(?:plan\.)?(?:nodes|steps)\[(\d+)\]", path):
                name = value.get("id")
                lines[f"step_{int(step[1]) + 1}" if name is None else str(name)] = source.line(path)
    return lines
