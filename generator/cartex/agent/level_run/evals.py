"""Read the tasks that a skill's author wrote for it, in `evals/evals.json`.

Most assertions in such files are sentences for a person or a model to judge. Only those with a
`type` from `checks` can be run, and the others are counted. This module reads the files that the
tasks name, inside the skill's folder only.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cartex.agent.level_run.benchmark import require_safe_paths
from cartex.agent.level_run.checks import AnswerCheck
from cartex.agent.level_run.runner import AgentTask
from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import quoted
from cartex.core.parsing.jsontext import JsonObject
from cartex.system.files import read_input

_CHECK: TypeAdapter[AnswerCheck] = TypeAdapter(AnswerCheck)
_CHECK_KEYS = ("type", "value", "phrase", "pattern")  # A stranger's script is never run.
_TOP_LEVEL_KEYS = ("evals", "cases", "prompt", "question")  # A file may be one eval alone.
_ASSERTION_KEYS = ("assertions", "expectations", "expected_behavior")


@dataclass(frozen=True)
class SkillEvals:
    """The evals that can be run, and what had to be left out."""

    tasks: list[AgentTask]
    skipped: list[str]
    """The ids of the evals that have no mechanical check."""
    unchecked_assertions: int
    """How many assertions of `tasks` are not mechanical."""


def is_evals(document: object) -> bool:
    """Return whether a JSON value has the shape of an `evals.json`, and not of a benchmark."""
    if isinstance(document, dict):
        return "heldOut" not in document and not document.keys().isdisjoint(_TOP_LEVEL_KEYS)
    return isinstance(document, list)


def parse_evals(document: Any, skill_folder: Path) -> SkillEvals:
    """Return the evals in a value that `is_evals` accepts. Raise `Refused` if none can be run."""
    cases = document
    if isinstance(document, dict):
        cases = document.get("evals", document.get("cases", [document]))
    if not isinstance(cases, list) or not all(isinstance(case, dict) for case in cases):
        raise Refused(error("benchmark-invalid", "The evals must be a list of objects."))
    LIMITS.enforce("benchmark_tasks", len(cases), "The number of evals")
    tasks, skipped, unchecked, total_bytes = [], [], 0, 0
    for number, case in enumerate(cases, 1):
        name, prompt = str(case.get("id", number)), case.get("prompt", case.get("question"))
        assertions = [item for key in _ASSERTION_KEYS for item in _as_list(case.get(key))]
        checks = list(_mechanical(assertions))
        if not checks:
            skipped.append(name)
            continue
        if not isinstance(prompt, str):
            raise Refused(error("benchmark-invalid", "This eval has no prompt.", name))
        files = {}
        for path, data in _input_files(case, skill_folder, name):
            total_bytes += len(data)
            LIMITS.enforce("document_bytes", total_bytes, "The total size of the evals' files")
            files[path] = data
        tasks.append(AgentTask(name, prompt, files, checks))
        unchecked += len(assertions) - len(checks)
    if not tasks:
        message = (
            "No eval has a check that a program can decide. Add an assertion such as "
            '{"type": "contains_phrase", "phrase": "..."}.'
        )
        raise Refused(error("benchmark-invalid", message))
    return SkillEvals(tasks, skipped, unchecked)


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _mechanical(assertions: list[Any]) -> Iterator[AnswerCheck]:
    for assertion in assertions:
        if isinstance(assertion, dict):
            fields = {key: assertion[key] for key in _CHECK_KEYS if key in assertion}
            with suppress(ValidationError):
                yield _CHECK.validate_python(fields)


def _input_files(case: JsonObject, skill_folder: Path, name: str) -> Iterator[tuple[str, bytes]]:
    paths = list(map(str, _as_list(case.get("files"))))
    require_safe_paths(paths, name)
    for path in paths:
        source = (skill_folder / path).resolve()
        if not source.is_relative_to(skill_folder.resolve()) or not source.is_file():
            message = f"{quoted(path)} is not a file inside the skill's folder, {skill_folder}."
            raise Refused(error("benchmark-invalid", message, name))
        yield path, read_input(source)
