"""The mechanical checks that decide whether an agent's answer passes a task.

The names of the phrase and pattern checks are those that skills use in `evals/evals.json`. This
module touches no file, and leaves it to the caller to run a grader's script.
"""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from pydantic_core import SchemaError, SchemaValidator, core_schema

from cartex.core.parsing.models import CamelModel, Text


def _compiled(pattern: str) -> SchemaValidator:
    """Compile with pydantic's engine, whose time is linear, so that no answer can stall a run."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError:
        raise ValueError(
            "it is not a regular expression without look-around and back-references"
        ) from None


def _require_pattern(pattern: str) -> str:
    _compiled(pattern)
    return pattern


def _require_no_nul(script: str) -> str:
    if "\0" in script:
        raise ValueError("a script can't hold a NUL character")
    return script


class EqualsCheck(CamelModel):
    """The answer must be this text, apart from white space at its start and end."""

    type: Literal["equals"]
    value: Text


class PhraseCheck(CamelModel):
    """The answer must hold this text, or must not."""

    type: Literal["contains_phrase", "not_contains"]
    phrase: Text


class PatternCheck(CamelModel):
    """A regular expression must match somewhere in the answer, or nowhere."""

    type: Literal["contains_pattern", "not_contains_pattern"]
    pattern: Annotated[Text, AfterValidator(_require_pattern)]


class ScriptCheck(CamelModel):
    """A shell script must exit 0 when it is given the answer on its standard input."""

    type: Literal["script"]
    script: Annotated[str, Field(min_length=1, max_length=30_000), AfterValidator(_require_no_nul)]


AnswerCheck = Annotated[
    EqualsCheck | PhraseCheck | PatternCheck | ScriptCheck, Field(discriminator="type")
]


def passes(check: AnswerCheck, answer: str, run_script: Callable[[str], bool]) -> bool:
    """Return whether `answer` passes. `run_script` says whether a script accepts that answer."""
    match check:
        case EqualsCheck():
            return answer.strip() == check.value.strip()
        case PhraseCheck():
            return (check.phrase in answer) == (check.type == "contains_phrase")
        case PatternCheck():
            is_found = _compiled(check.pattern).isinstance_python(answer)
            return is_found == (check.type == "contains_pattern")
        case ScriptCheck():
            return run_script(check.script)
