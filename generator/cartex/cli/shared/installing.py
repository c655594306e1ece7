"""What the commands that manage installed skills share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import show_report
from cartex.cli.shared.output import print_notice, show_fields, show_findings
from cartex.cli.shared.progress import progress_bar
from cartex.client.install.hosts import HOSTS, host_folder
from cartex.client.install.project import Project
from cartex.client.sources.device import Device
from cartex.client.sources.obtain import Obtained
from cartex.client.sources.pinning import Sources
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import plain


def _completing(names: Callable[[], Iterable[str]]) -> Callable[[object, object, str], list[str]]:
    return lambda context, parameter, typed: [name for name in names() if name.startswith(typed)]


def _locked_names() -> Iterable[str]:
    with Project.opened() as project:
        return project.entries


complete_source_name = _completing(lambda: Device.load().named)
complete_installed_name = _completing(_locked_names)
source_option = click.option(
    "--from",
    "source",
    metavar="SOURCE",
    shell_complete=complete_source_name,
    help="A source's name, or an Exchange's URL, folder or oci:// reference.",
)
global_option = click.option(
    "-g", "--global", "is_global", is_flag=True, help="For you, not for this project."
)
accept_key_option = click.option(
    "--accept-key", is_flag=True, help="Accept a key that is new for its publisher."
)
_hosts = click.option(
    "--host",
    "hosts",
    type=click.Choice(list(HOSTS)),
    multiple=True,
    help="This agent's skills folder.",
)
_folders = click.option(
    "--dir",
    "folders",
    type=options.PATH,
    multiple=True,
    metavar="DIR",
    help="Or this skills folder.",
)


def folder_options(command: options.Command) -> options.Command:
    return _hosts(_folders(global_option(command)))


def chosen_folders(project: Project, hosts: Iterable[str], folders: Iterable[Path]) -> list[Path]:
    named = (host_folder(host, project.root) for host in hosts)
    return project.choose([*named, *folders])


@contextmanager
def open_sources() -> Iterator[Sources]:
    with progress_bar("Downloading") as advance:
        yield Sources(print_notice, advance)


def obtained_json(got: Obtained) -> JsonObject:
    report = got.verified.report.to_json()
    source = got.exchange.location if got.exchange else None
    findings = report["findings"] + plain(got.findings)
    return report | {"source": source, "vouched_by": got.vouched_by, "findings": findings}


def show_obtained(subject: object, got: Obtained) -> None:
    show_report(subject, got.verified.report)
    show_fields({"vouched": got.vouched_by and f"vouched for by {got.vouched_by}"})
    show_findings(got.findings, indent="  ", err=True)
