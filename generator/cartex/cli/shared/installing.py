"""Options and helpers for the commands that download artifacts or manage installed skills.

A source is an Exchange (a static site of signed artifacts) that this device installs from. For
shell completion, this module reads the device's sources and opens the project, which is the folder
that has `cartex.lock`.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import show_report
from cartex.cli.shared.output import complain, print_json, print_notice, show_fields, show_findings
from cartex.cli.shared.progress import progress_bar
from cartex.client.install.failures import Failure
from cartex.client.install.hosts import HOSTS, host_folder
from cartex.client.install.project import Project
from cartex.client.sources.device import Device
from cartex.client.sources.obtain import Obtained
from cartex.client.sources.pinning import Sources
from cartex.core.base.findings import Refused
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import plain


def _completer(names: Callable[[], Iterable[str]]) -> Callable[[object, object, str], list[str]]:
    """Return a shell completion callback that offers those `names` that start with the input."""
    return lambda context, parameter, prefix: [name for name in names() if name.startswith(prefix)]


def _locked_names() -> Iterable[str]:
    with Project.reading() as project:
        return project.all_entries


complete_source_name = _completer(lambda: Device.load().named)
complete_installed_name = _completer(_locked_names)
source_option = click.option(
    "--from",
    "source",
    metavar="SOURCE",
    shell_complete=complete_source_name,
    help="Where to download from: a source's name, or an Exchange's URL, folder or oci:// reference.",
)
global_option = click.option(
    "-g",
    "--global",
    "is_global",
    is_flag=True,
    help="Work on your user account's skills instead of this project's.",
)
accept_key_option = click.option(
    "--accept-key", is_flag=True, help="Accept a key that is new for its publisher."
)
_host_option = click.option(
    "--host",
    "hosts",
    type=click.Choice(list(HOSTS)),
    multiple=True,
    help="Use the skills folder of this agent host.",
)
_dir_option = click.option(
    "--dir",
    "folders",
    type=options.PATH,
    multiple=True,
    metavar="DIR",
    help="Use this skills folder.",
)


def folder_options(command: options.Command) -> options.Command:
    """Add --host, --dir and --global, which choose the skills folders to work on."""
    return _host_option(_dir_option(global_option(command)))


def chosen_folders(project: Project, hosts: Iterable[str], folders: Iterable[Path]) -> list[Path]:
    """Return the skills folders that --host and --dir name, and tell `project` of the choice.

    The project may change a folder that the user chose even if it is outside the project.
    """
    host_folders = (host_folder(host, project.root) for host in hosts)
    return project.choose([*host_folders, *folders])


@contextmanager
def open_project(*, is_global: bool, to_change: bool) -> Iterator[Project]:
    """Open the project to read or to change it. At the end, print what recovery had to say."""
    with (Project.changing if to_change else Project.reading)(is_global=is_global) as project:
        try:
            yield project
        finally:
            show_findings(project.notices, err=True)


def show_failures(failures: list[Failure], *, as_json: bool) -> None:
    """Print each failure to standard error, and with --json also as a line of the result."""
    for failure in failures:
        if as_json:
            print_json({"path": failure.name, "ok": False, "findings": plain(failure.findings)})
        for finding in failure.findings:
            named = finding if failure.name in str(finding) else finding.within(failure.name)
            if isinstance(failure.problem, Refused):
                show_findings([named], err=True)
            else:
                complain(str(named))


def exit_on_failure(failures: list[Failure], *, has_other_results: bool) -> None:
    """Exit 1 if anything failed, or 2 if wrong usage or an unreachable input left no answer at all."""
    if failures:
        has_answer = has_other_results or any(isinstance(f.problem, Refused) for f in failures)
        sys.exit(1 if has_answer else 2)


@contextmanager
def open_sources() -> Iterator[Sources]:
    """Yield a `Sources` that prints its notices, and shows a progress bar while it downloads."""
    with (
        progress_bar("Downloading") as report_progress,
        closing(Sources(print_notice, report_progress)) as sources,
    ):
        yield sources


def obtained_json(obtained: Obtained) -> JsonObject:
    """Return an artifact's verification report as JSON, with the Exchange that it came from."""
    report = obtained.verified.report.to_json()
    source = obtained.exchange.location if obtained.exchange else None
    findings = report["findings"] + plain(obtained.findings)
    return report | {"source": source, "vouched_by": obtained.vouched_by, "findings": findings}


def show_obtained(subject: object, obtained: Obtained) -> None:
    """Print an artifact's verification report, and the Exchange that lists its key, if one does."""
    show_report(subject, obtained.verified.report)
    show_fields({"vouched": obtained.vouched_by and f"vouched for by {obtained.vouched_by}"})
    show_findings(obtained.findings, indent="  ", err=True)
