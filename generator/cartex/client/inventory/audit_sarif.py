"""Turn an audit's findings into SARIF, each placed on a file of the repository.

A finding about no file, such as a withdrawal, is placed on the lock file. This module only asks
which paths exist, and writes nothing.
"""

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from cartex import __version__
from cartex.client.install.auditing.audit import AuditedCartridge
from cartex.client.install.failures import Failure
from cartex.client.install.lock_file.lock_location import find_work_tree
from cartex.client.install.project import Project
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.findings import Finding
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.review.sarif import SarifLocation, SarifResult, SarifRule, sarif_log

_FILE_AND_LINE = re.compile(r"(.*?)(?::(\d{1,9}))?", re.DOTALL)
_LINE = re.compile(r"\bline (\d{1,9})")


def audit_sarif(
    project: Project,
    cartridges: list[AuditedCartridge],
    failures: list[Failure],
    others: list[Finding],
) -> JsonObject:
    """Return the SARIF log of an audit. `others` are the findings about the project as a whole."""
    lock = project.lock_path
    results = [_result(lock, finding, "", lock.parent) for finding in others]
    for item in cartridges:
        name = item.pin.owner
        results += (_result(lock, finding, name, Path(item.path)) for finding in item.findings)
    for failure in failures:
        folder = Path(failure.name).parent
        results += (_result(lock, finding, "", folder) for finding in failure.findings)
    return sarif_log(dict.fromkeys(results), __version__)


def failure_sarif(lock_path: Path, failure: Failure) -> JsonObject:
    """Return the SARIF log of an audit that could not start, as when a policy is unreadable."""
    results = []
    for finding in failure.findings:
        file, _, place_in_file = finding.where.partition(": ")
        if os.path.isfile(file):
            line = _LINE.search(f"{place_in_file} {finding.message}")
            message = f"{place_in_file}: {finding.message}" if place_in_file else finding.message
            finding = replace(finding, message=message, where=f"{file}:{line[1]}" if line else file)
        results.append(_result(lock_path, finding, "", lock_path.parent))
    return sarif_log(results, __version__)


def _result(lock_path: Path, finding: Finding, name: str, folder: Path) -> SarifResult:
    """Describe a finding about the release called `name`. Its place may be relative to `folder`."""
    match = _FILE_AND_LINE.fullmatch(finding.where)
    assert match
    path, line = folder / match[1], int(match[2]) if match[2] else None
    message = finding.message
    if os.path.isfile(path / SKILL_FILE):
        path /= SKILL_FILE
    elif not match[1] or not os.path.isfile(path):
        path, line, message = lock_path, None, str(finding)
    top = find_work_tree(lock_path.parent) or lock_path.parent
    is_inside = path.is_relative_to(top)
    uri = (
        quote(os.fsencode(path.relative_to(top).as_posix()))
        if is_inside
        else path.absolute().as_uri()
    )
    rule = SarifRule(
        finding.code,
        f"Installed skills: {finding.code.replace('-', ' ')}",
        f"`cartex audit` reported the finding {finding.code}.",
        f"Run `cartex audit --strict`, and look up {finding.code} under Findings in the manual.",
    )
    text = f"{name}: {message}" if name else message
    return SarifResult(rule, finding.severity, text, SarifLocation(uri, line), (name,))
