"""`cartex level run`: run an agent on a benchmark, with and without a cartridge, and rate it.

It starts the agent's command in a sandbox, records the attempt in the state folder, and writes the
evidence. It signs nothing: `cartex level issue` does that. Whoever runs it is called the verifier.
A sealed benchmark is one that is encrypted to the verifier's key.
"""

import os
import sys
from pathlib import Path

import click

from cartex.agent.level_run.benchmark import parse_benchmark, read_document
from cartex.agent.level_run.evals import is_evals, parse_evals
from cartex.agent.level_run.rated_run import run_held_out
from cartex.agent.level_run.results import earned_level, summarise, write_evidence
from cartex.agent.level_run.runner import AgentRunner, AgentTask
from cartex.agent.level_run.sandbox import Sandbox, find_bubblewrap
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.checking import open_cartridge
from cartex.cli.shared.level_runs import show_level_run, show_try
from cartex.cli.shared.output import print_json, refusal_as_json
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import quoted
from cartex.core.parsing.jsontext import JsonObject
from cartex.system.files import located
from cartex.system.folders import config_folder, own_key_path, state_folder

_KEY_VARIABLES = ("CARTEX_KEY", "CARTEX_KEY_PASSPHRASE", "SSH_AUTH_SOCK")


@click.command("run")
@click.argument("file", metavar="CARTRIDGE", type=options.PATH)
@click.option(
    "--benchmark",
    type=options.PATH,
    required=True,
    metavar="FILE",
    help="A benchmark, sealed or not, or a skill's evals/evals.json.",
)
@click.option(
    "--agent",
    required=True,
    metavar="COMMAND",
    help="It gets a task on standard input, and prints the answer.",
)
@click.option(
    "--key",
    type=options.PATH,
    metavar="KEY.pem",
    help="The verifier's key, which opens a sealed benchmark.  [default: your own key]",
)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="DIR",
    help="Write the evidence here.  [default: NAME.evidence, for held-out tasks]",
)
@click.option("--public", is_flag=True, help="Practise on the public tasks, which earn no level.")
@click.option(
    "--tasks", type=BoundedInt(1), metavar="N", help="Draw this many tasks.  [default: all]"
)
@click.option(
    "--timeout",
    type=BoundedInt(1, 86_400),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="Fail a task that takes longer.",
)
@click.option("--network", is_flag=True, help="Let the agent use this machine's network.")
@click.option(
    "--share",
    type=options.PATH,
    multiple=True,
    metavar="PATH",
    help="Let the agent read this file or folder. Repeatable.",
)
@click.option(
    "--env",
    "variables",
    multiple=True,
    metavar="NAME",
    help="Pass this environment variable to the agent. Repeatable.",
)
@click.option(
    "--new-attempt", is_flag=True, help="Start again, a week or more after the last start."
)
@click.option(
    "--unsafe-no-sandbox",
    is_flag=True,
    help="Give the agent all your access, and record that in the evidence.",
)
@options.as_json
def command(
    file: Path,
    benchmark: Path,
    agent: str,
    key: Path | None,
    output: Path | None,
    public: bool,
    tasks: int | None,
    timeout: int,
    network: bool,
    share: tuple[Path, ...],
    variables: tuple[str, ...],
    new_attempt: bool,
    unsafe_no_sandbox: bool,
    as_json: bool,
) -> None:
    """Run an agent on each task in a sandbox, with the cartridge and without it.

    The same command again resumes the run, and tries no held-out task twice. It exits 1 unless a
    level is earned. Public tasks and a skill's own evals earn none, and exit 1 unless all pass.
    """
    if os.name != "posix":
        raise UsageError("This command needs Linux or macOS. On Windows, use WSL.")
    key, evidence = key or own_key_path(), output or Path(f"{file.stem}.evidence")
    bubblewrap = None if unsafe_no_sandbox else find_bubblewrap()
    sandbox = Sandbox(bubblewrap, timeout, network, environment=_environment(variables))
    runner = AgentRunner(agent, sandbox.sharing(share))
    runner.sandbox.require_hidden([benchmark, key, evidence, config_folder(), state_folder()])
    runner.sandbox.require_program(runner.command[0])

    with refusal_as_json(file, as_json):
        verified, cartridge = open_cartridge(file)
        with located(benchmark):
            document, is_sealed = read_document(benchmark, key)
            skill_folder = benchmark.absolute().parent.parent
            evals = parse_evals(document, skill_folder) if is_evals(document) else None
            suite = None if evals else parse_benchmark(document)
        report: JsonObject = {
            "schemaVersion": "cartex.level-run/1",
            "rom_digest": verified.report.digest,
            "agent": runner.redactor.value(runner.command),
            "sandbox": "bubblewrap" if bubblewrap else "none",
            "self_reported": suite is None or public,
        }
        if suite and not public:
            tries, outcomes = run_held_out(
                runner,
                cartridge,
                suite,
                show_try,
                most_tasks=tasks,
                is_sealed=is_sealed,
                new_attempt=new_attempt,
            )
            earned, summary = earned_level(outcomes), summarise(tries)
            report |= {"ok": not earned.reasons, **earned.to_json(), **summary.to_json()}
            write_evidence(evidence, report, tries, None if earned.reasons else outcomes)
            output = evidence
        else:
            practice = list(map(AgentTask.of, suite.public)) if suite else []
            if evals:
                practice = evals.tasks
                report |= {"skipped": evals.skipped, "unchecked": evals.unchecked_assertions}
            if not practice:
                raise UsageError(f"{benchmark} has no public tasks.")
            tries = runner.run(practice[:tasks], cartridge, None, show_try, hide_evals=not suite)
            summary = summarise(tries)
            report |= {"ok": not summary.failures, "level": None, **summary.to_json()}
            if output:
                write_evidence(output, report, tries, None)
    if as_json:
        print_json({"path": str(file), "evidence": output and str(output), **report})
    else:
        show_level_run(file, report, summary, output)
    sys.exit(int(not report["ok"]))


def _environment(names: tuple[str, ...]) -> dict[str, str]:
    for name in names:
        if name in _KEY_VARIABLES:
            raise UsageError(f"--env {name} would give the agent the verifier's key.")
        if name not in os.environ:
            raise UsageError(f"--env takes the name of a variable that is set, not {quoted(name)}.")
    return {name: os.environ[name] for name in names}
