"""CTL formulas over a plan's states, and their parser."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

from cartex.core.artifacts.plan.plan import Plan
from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import quoted, suggestion

PHASES = ("pending", "waiting", "executing", "completed", "failed", "skipped")
PREFIXES = ("AG", "AF", "AX", "EG", "EF", "EX")
_CONSTANTS = ("true", "false", "plan.completed", "plan.failed")
_TOKEN = re.compile(r'->|&&|\|\||(?:[\w.:/@]|-(?!>)|"(?:[^"\\]|\\.)*+")++|\S')


@dataclass(frozen=True, slots=True)
class Formula:
    op: str
    """An operator, `AU` or `EU`; or for an atom, a phase, `held` or one of the constants."""
    args: tuple["Formula", ...] = ()
    subject: int | str | None = None
    """An atom's step or lock."""

    def parts(self) -> Iterator["Formula"]:
        yield self
        for argument in self.args:
            yield from argument.parts()

    @property
    def is_temporal(self) -> bool:
        return any(part.op in (*PREFIXES, "AU", "EU") for part in self.parts())


def parse_formula(text: str, plan: Plan) -> Formula:
    parser = _Parser(text, plan)
    formula = parser.implication(1)
    parser.expect("")
    return formula


class _Parser:
    def __init__(self, text: str, plan: Plan) -> None:
        self.plan = plan
        self._tokens = ((match[0], match.start()) for match in _TOKEN.finditer(text))
        self.advance()

    @cached_property
    def locks(self) -> set[str]:
        return {lock for step in self.plan.steps for lock in step.locks}

    def advance(self) -> None:
        self.token, self.offset = next(self._tokens, ("", 0))

    def accept(self, *wanted: str) -> str | None:
        if (token := self.token) not in wanted:
            return None
        self.advance()
        return token

    def expect(self, wanted: str) -> None:
        if self.accept(wanted) is None:
            self.refuse(f"Expected {quoted(wanted) if wanted else '&&, || or ->'}")

    def refuse(self, problem: str, advice: str = "") -> NoReturn:
        found = f"{quoted(self.token)}, character {self.offset + 1}" if self.token else "the end"
        raise Refused(error("formula-invalid", f"{problem} at {found} of the formula.{advice}"))

    def implication(self, depth: int) -> Formula:
        left = self.chain("||", depth)
        if self.accept("->"):
            return Formula("||", (Formula("!", (left,)), self.implication(depth + 1)))
        return left

    def chain(self, op: str, depth: int) -> Formula:
        args: list[Formula] = []
        while not args or self.accept(op):
            args.append(self.chain("&&", depth) if op == "||" else self.unary(depth))
        return args[0] if len(args) == 1 else Formula(op, tuple(args))

    def unary(self, depth: int) -> Formula:
        LIMITS.enforce("document_depth", 2 * depth, "Twice the formula's nesting")
        if op := self.accept("!", *PREFIXES):
            return Formula(op, (self.unary(depth + 1),))
        if self.accept("("):
            inner = self.implication(depth + 1)
            self.expect(")")
            return inner
        if quantifier := self.accept("A", "E"):
            self.expect("[")
            holds = self.implication(depth + 1)
            self.expect("U")
            until = self.implication(depth + 1)
            self.expect("]")
            return Formula(f"{quantifier}U", (holds, until))
        atom = self.atom(self.token)
        self.advance()
        return atom

    def atom(self, token: str) -> Formula:
        if token in _CONSTANTS:
            return Formula(token)
        family, _, rest = token.partition(".")
        name, _, state = rest.rpartition(".")
        if len(name) > 1 and name[0] == name[-1] == '"':
            name = re.sub(r"\\(.)", r"\1", name[1:-1])
        if family == "node" and name:
            if name not in self.plan.index:
                self.refuse("There is no such step", suggestion(name, list(self.plan.index)[:2000]))
            if state not in PHASES:
                self.refuse(
                    f"A step is one of {', '.join(PHASES)}; not so", suggestion(state, PHASES)
                )
            return Formula(state, subject=self.plan.index[name])
        if family != "lock" or state != "held":
            atoms = " Atoms are node.ID.STATE, lock.NAME.held, plan.completed, plan.failed, true and false."
            self.refuse("Expected a formula", suggestion(token, (*_CONSTANTS, *PREFIXES)) or atoms)
        if name not in self.locks:
            self.refuse("No step takes this lock", suggestion(name, sorted(self.locks)[:2000]))
        return Formula("held", subject=name)
