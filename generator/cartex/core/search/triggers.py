"""Read a skill's trigger examples: the requests that it should, or should not, be chosen for.

They are in the JSON files of its `evals` folder. No standard fixes their form, so this module takes
each form that is in use: a list of cases, or an object with that list under `evals` or `cases`. It
does no I/O.
"""

import re
from typing import NamedTuple

from cartex.core.parsing import jsontext

_EXAMPLES_FILE = re.compile(r"evals/[^/]+\.json", re.IGNORECASE)
_LIST_KEYS = ("evals", "cases")
_REQUEST_KEYS = ("query", "prompt", "question")


class TriggerExample(NamedTuple):
    """One request, and whether the skill should be chosen for it."""

    request: str
    should_trigger: bool


def may_hold_examples(path: str) -> bool:
    """Return whether to look for examples in the file at `path` within a skill's folder."""
    return _EXAMPLES_FILE.fullmatch(path) is not None


def read_examples(data: bytes, skill: str) -> list[TriggerExample]:
    """Return the examples in a file of the skill named `skill`. Raise `Refused` if it isn't JSON.

    A case is negative if `should_trigger` is false, or if `expected_skill` is null or another
    skill. JSON of any other form has no examples, since the folder also holds results and inputs.
    """
    cases = jsontext.parse(data)
    if isinstance(cases, dict):
        cases = next((cases[key] for key in _LIST_KEYS if key in cases), None)
    examples = []
    for case in cases if isinstance(cases, list) else []:
        if not isinstance(case, dict):
            continue
        requests = (case[key] for key in _REQUEST_KEYS if isinstance(case.get(key), str))
        if request := next(requests, "").strip():
            is_expected = case.get("expected_skill", skill) == skill
            examples.append(TriggerExample(request, bool(case.get("should_trigger", is_expected))))
    return examples
