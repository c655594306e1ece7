"""Parse formulas in computation tree logic (CTL), in which users state their own rules for a plan.

An example is `AG (node.pay.executing -> node.confirm.completed)`. `A` means on every run and `E` on
some run; `G` means always, `F` eventually, `X` after the next event, and `U` until.

    implication = disjunction ["->" implication]
    disjunction = conjunction {"||" conjunction}
    conjunction = unary {"&&" unary}
    unary       = ("!" | "AG" | "AF" | "AX" | "EG" | "EF" | "EX") unary
                | ("A" | "E") "[" implication "U" implication "]"
                | "(" implication ")" | atom
    atom        = node.ID.STATE | lock.NAME.held | plan.completed | plan.failed | true | false
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cartex.core.artifacts.plan.plan import MAX_SUGGESTION_CANDIDATES, Plan
from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.base.messages import quoted, suggestion

_STEP_STATES = ("pending", "waiting", "executing", "completed", "failed", "skipped")
_UNARY_TEMPORAL = ("AG", "AF", "AX", "EG", "EF", "EX")
_TEMPORAL = (*_UNARY_TEMPORAL, "AU", "EU")
_FIXED_ATOMS = ("true", "false", "plan.completed", "plan.failed")
# A token is a two-character operator, a word (parts of which may be quoted), or any one character.
_TOKEN = re.compile(r'->|&&|\|\||(?:[\w.:/@]|-(?!>)|"(?:[^"\\]|\\.)*+")++|\S')
_END = ""  # The token after the last one.


@dataclass(frozen=True, slots=True)
class Formula:
    """A node of a formula's syntax tree. `p -> q` is stored as `!p || q`."""

    operator: str
    """`!`, `&&`, `||` or a temporal operator, with `AU` and `EU` for the two forms of until.

    For an atom it is a step's state, `held`, `plan.completed`, `plan.failed`, `true` or `false`.
    """
    operands: tuple["Formula", ...] = ()
    subject: int | str | None = None
    """The index of the step, or the name of the lock, that an atom is about."""

    def subformulas(self) -> Iterator["Formula"]:
        """Yield this formula and every formula inside it."""
        yield self
        for operand in self.operands:
            yield from operand.subformulas()

    @property
    def is_temporal(self) -> bool:
        """Return whether the formula has a temporal operator anywhere in it."""
        return any(part.operator in _TEMPORAL for part in self.subformulas())


def parse_formula(text: str, plan: Plan, limits: Limits = LIMITS) -> Formula:
    """Parse `text`. Raise `Refused` if it is malformed, or names a step or lock that `plan` lacks."""
    parser = _Parser(text, plan, limits)
    formula = parser.implication(depth=1)
    parser.expect(_END)
    return formula


class _Parser:
    """A recursive-descent parser, with a method for each rule of the grammar above."""

    def __init__(self, text: str, plan: Plan, limits: Limits) -> None:
        self.plan = plan
        self.limits = limits
        self._tokens = ((match[0], match.start()) for match in _TOKEN.finditer(text))
        self.advance()

    @cached_property
    def lock_names(self) -> set[str]:
        return {lock for step in self.plan.steps for lock in step.locks}

    def advance(self) -> None:
        self.token, self.offset = next(self._tokens, (_END, 0))

    def accept(self, *wanted: str) -> str | None:
        """Consume and return the current token if it is one of `wanted`."""
        if (token := self.token) not in wanted:
            return None
        self.advance()
        return token

    def expect(self, wanted: str) -> None:
        """Consume the current token, or raise `Refused` if it isn't `wanted`."""
        if self.accept(wanted) is None:
            raise self.refusal(f"Expected {'&&, || or ->' if wanted == _END else quoted(wanted)}")

    def refusal(self, problem: str, advice: str = "") -> Refused:
        """Return the exception for a problem at the current token."""
        place = f"{quoted(self.token)}, character {self.offset + 1}" if self.token else "the end"
        return Refused(error("formula-invalid", f"{problem} at {place} of the formula.{advice}"))

    def implication(self, depth: int) -> Formula:
        left = self.disjunction(depth)
        if self.accept("->"):
            return Formula("||", (Formula("!", (left,)), self.implication(depth + 1)))
        return left

    def disjunction(self, depth: int) -> Formula:
        operands = [self.conjunction(depth)]
        while self.accept("||"):
            operands.append(self.conjunction(depth))
        return operands[0] if len(operands) == 1 else Formula("||", tuple(operands))

    def conjunction(self, depth: int) -> Formula:
        operands = [self.unary(depth)]
        while self.accept("&&"):
            operands.append(self.unary(depth))
        return operands[0] if len(operands) == 1 else Formula("&&", tuple(operands))

    def unary(self, depth: int) -> Formula:
        what = "The formula's nesting, with each level counted twice,"
        self.limits.enforce("document_depth", 2 * depth, what)
        if operator := self.accept("!", *_UNARY_TEMPORAL):
            return Formula(operator, (self.unary(depth + 1),))
        if self.accept("("):
            inner = self.implication(depth + 1)
            self.expect(")")
            return inner
        if quantifier := self.accept("A", "E"):
            self.expect("[")
            left = self.implication(depth + 1)
            self.expect("U")
            right = self.implication(depth + 1)
            self.expect("]")
            return Formula(f"{quantifier}U", (left, right))
        atom = self.atom(self.token)
        self.advance()
        return atom

    def atom(self, token: str) -> Formula:
        if token in _FIXED_ATOMS:
            return Formula(token)
        prefix, _, rest = token.partition(".")
        name, _, state = rest.rpartition(".")
        if len(name) > 1 and name[0] == name[-1] == '"':
            name = re.sub(r"\\(.)", r"\1", name[1:-1])
        if prefix == "node" and name:
            return self.step_atom(name, state)
        if prefix == "lock" and state == "held":
            return self.lock_atom(name)
        atoms = (
            " Atoms are node.ID.STATE, lock.NAME.held, plan.completed, plan.failed, true and false."
        )
        hint = suggestion(token, (*_FIXED_ATOMS, *_UNARY_TEMPORAL))
        raise self.refusal("Expected a formula", hint or atoms)

    def step_atom(self, name: str, state: str) -> Formula:
        if name not in self.plan.index:
            known = list(self.plan.index)[:MAX_SUGGESTION_CANDIDATES]
            raise self.refusal("There is no such step", suggestion(name, known))
        if state not in _STEP_STATES:
            states = f" A step is one of {', '.join(_STEP_STATES)}."
            raise self.refusal("There is no such state", states + suggestion(state, _STEP_STATES))
        return Formula(state, subject=self.plan.index[name])

    def lock_atom(self, name: str) -> Formula:
        if name not in self.lock_names:
            known = sorted(self.lock_names)[:MAX_SUGGESTION_CANDIDATES]
            raise self.refusal("No step takes this lock", suggestion(name, known))
        return Formula("held", subject=name)
