"""`cartex plan reconcile`: record what a person found out about a call that was never answered.

It adds one line to the run's journal. It starts no server and calls no tool.
"""

from pathlib import Path

import click

from cartex.agent.plan_run.journal import NO_RESULT, RunJournal
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, refusal_as_json
from cartex.core.base.findings import Refused, UsageError
from cartex.core.parsing import jsontext


@click.command("reconcile")
@click.argument("step")
@click.option(
    "--journal", type=options.PATH, required=True, metavar="FILE", help="The run's journal."
)
@click.option("--committed", is_flag=True, help="The call took effect.")
@click.option("--failed", is_flag=True, help="The call had no effect.")
@click.option("--result", metavar="JSON", help="What the call returned, if later steps use it.")
@options.as_json
def command(
    step: str, journal: Path, committed: bool, failed: bool, result: str | None, as_json: bool
) -> None:
    """Record whether an UNKNOWN step took effect. The next `plan run` goes on from there.

    A step that failed is not called again unless it has a retry left, and the steps that depend on
    it are skipped.
    """
    if committed == failed:
        raise UsageError("Give one of --committed and --failed.")
    if failed and result is not None:
        raise UsageError("A call that failed has no result. Leave out --result.")
    try:
        value = NO_RESULT if result is None else jsontext.parse(result)
    except Refused as refusal:
        raise UsageError(f"--result is not JSON: {refusal}") from None
    with refusal_as_json(journal, as_json), RunJournal.for_writing(journal) as history:
        history.reconcile(step, committed=committed, result=value)
        status = history.history(step).status
    if as_json:
        print_json({"path": str(journal), "ok": True, "step": step, "status": status})
    else:
        print_line(f"Recorded that {step} {status.lower()}. Run the plan again to go on.")
