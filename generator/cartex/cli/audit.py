"""`cartex audit`: check that installed skills are unchanged, and not withdrawn or revoked.

It reads `cartex.lock` and the skills folders. Unless --offline is given, it contacts the Exchanges
that the skills came from, and updates what this device remembers about them. It writes nothing to
the project.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import (
    print_json,
    print_notice,
    print_verdict,
    refusal_as_json,
    show_findings,
)
from cartex.client.install.auditing.audit import audit
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.lock_file.lock import LOCK_FILE
from cartex.client.install.project import Project
from cartex.core.base.findings import UsageError, errors_in
from cartex.core.base.messages import count, listing

_CAVEATS = {
    "files": "files not checked",
    "leftovers": "leftovers not checked",
    "status": "not checked against its source",
    "signature": "unsigned",
    "origin": "the policy's sources not checked",
}


@click.command("audit")
@installing.folder_options
@installing.source_option
@click.option("--offline", is_flag=True, help="Check only the files, and contact no source.")
@click.option(
    "--strict", is_flag=True, help="Also fail on a skill that Cartex didn't install, for any host."
)
@click.option("--sarif", "as_sarif", is_flag=True, help="Print SARIF, for annotations in CI.")
@options.trust
@options.as_json
def command(
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    source: str | None,
    offline: bool,
    strict: bool,
    as_sarif: bool,
    trust: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Check installed skills for changed files, withdrawn versions and revoked signing keys.

    It exits 1 if it finds any, if a policy refuses something, or if a cartridge can't be checked,
    so it can be used in CI. It also warns of a policy's exceptions that will soon expire.
    """
    if as_sarif and as_json:
        raise UsageError("Choose one of --sarif and --json.")
    with (
        _failure_as_sarif(is_global) if as_sarif else nullcontext(),
        refusal_as_json(Path(LOCK_FILE), as_json),
        installing.open_project(is_global=is_global, to_change=False) as project,
        installing.open_sources() as sources,
    ):
        context = verification_context(trust)
        results, failures, unmanaged = audit(
            project,
            installing.chosen_folders(project, hosts, folders),
            None if offline else sources,
            context,
            source,
            is_strict=strict,
        )
        expiring = project.policies.expiry_warnings(context.now)
    reported = {finding for result in results for finding in result.findings}
    expiring = [finding for finding in expiring if finding not in reported]
    if as_sarif:
        from cartex.client.inventory.audit_sarif import audit_sarif

        print_json(audit_sarif(project, results, failures, expiring))
    for result in results:
        if as_sarif:
            show_findings(result.findings, err=True)
        elif as_json:
            print_json(result.to_json())
        else:
            caveats = (_CAVEATS[check] for check in result.skipped)
            print_verdict(
                result.ok,
                result.pin,
                ", ".join([f"in {project.shown(result.path)}", *caveats]),
            )
            show_findings(result.findings, indent="  ")
    installing.show_failures(failures, as_json=as_json)
    show_findings(expiring, err=True)
    refused = {Path(failure.name) for failure in failures}
    if skipped := [path for path in unmanaged if path not in refused]:
        names = [f"{project.shown(path.parent)}/{path.name}" for path in skipped]
        skills = count(len(names), "skill")
        print_notice(f"Skipped {skills} that Cartex didn't install: {listing(names, len(names))}")
    elif not results and not failures:
        print_notice("Nothing is installed here.")
    errors = errors_in(chain(*(r.findings for r in results), *(f.findings for f in failures)))
    if errors:
        is_only_unreachable = all(finding.code == "unreachable" for finding in errors)
        sys.exit(2 if is_only_unreachable and not any(result.ok for result in results) else 1)


@contextmanager
def _failure_as_sarif(is_global: bool) -> Iterator[None]:
    """If the block fails, print a log that says why, since a pipeline uploads one either way."""
    from cartex.client.inventory.audit_sarif import failure_sarif

    failures: list[Failure] = []
    with recording_failure(LOCK_FILE, failures):
        yield
    for failure in failures:
        print_json(failure_sarif(Project(is_global=is_global).lock_path, failure))
        raise failure.problem
