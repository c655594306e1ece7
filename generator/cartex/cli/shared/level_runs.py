"""Print the progress and the result of `cartex level run` for a person to read."""

from pathlib import Path

from cartex.agent.level_run.attempts import Trajectory
from cartex.agent.level_run.results import TriesSummary
from cartex.cli.shared.output import print_line, print_notice, print_verdict
from cartex.core.base.messages import count, listing, quoted
from cartex.core.parsing.jsontext import JsonObject


def show_try(position: int, trajectory: Trajectory) -> None:
    """Print how a try ended. If it failed, add the last line of the agent's errors."""
    side = "with" if trajectory.with_cartridge else "without"
    result = trajectory.failure or "passed"
    if trajectory.failure and (errors := trajectory.errors.strip()):
        result += f", after {quoted(errors.splitlines()[-1])}"
    print_notice(f"{position}. {trajectory.task}, {side} the cartridge: {result}")


def show_level_run(
    file: Path, report: JsonObject, summary: TriesSummary, output: Path | None
) -> None:
    """Print the verdict, the comparison, and whatever was not checked."""
    if report["self_reported"]:
        verdict = "self-reported, so it earns no level"
    else:
        level = f"level {report['level']} ({report['tier']})" if report["ok"] else "no level"
        verdict = f"{level}, from mu {report['mu']} and sigma {report['sigma']}"
    print_verdict(report["ok"], file, verdict)
    failures = ", ".join(f"{reason}: {number:,}" for reason, number in summary.failures.items())
    lines = [
        *report.get("reasons", []),
        f"With the cartridge, {summary.passed:,} of {count(summary.tasks, 'task')} passed."
        + (f" ({failures})" if failures else ""),
        f"Without it, {summary.passed_without:,} passed.",
        _difference_sentence(summary),
    ]
    if skipped := report.get("skipped"):
        lines.append(f"Not run, for lack of a mechanical check: {listing(skipped)}.")
    if unchecked := report.get("unchecked"):
        lines.append(f"Not checked, because they need a judge: {count(unchecked, 'assertion')}.")
    if report["sandbox"] == "none":
        lines.append("There was no sandbox, so the agent could have read the answers.")
    if output:
        lines.append(f"The evidence is in {output}.")
    for line in lines:
        print_line(f"  {line}")
    if output and report["level"]:
        print_line(f"To sign the level, give {output / 'outcomes.json'} to `cartex level issue`.")


def _difference_sentence(summary: TriesSummary) -> str:
    difference = summary.difference
    if difference.low > 0:
        meaning = "The cartridge helps"
    elif difference.high < 0:
        meaning = "The cartridge does harm"
    else:
        meaning = "These tasks don't show whether the cartridge helps"
    return (
        f"{meaning}: {difference.estimate * 100:+.0f} percentage points over "
        f"{count(difference.pairs, 'task')} (95% interval {difference.low * 100:+.0f} to "
        f"{difference.high * 100:+.0f})."
    )
