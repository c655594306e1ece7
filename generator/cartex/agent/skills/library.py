"""`SkillLibrary`: search, route and read the skills of several sources, in a long-running process.

Every read passes through `Obtainer.admit`, with the time, the policy files and this device's state
as they are at that moment. A search offers nothing that the device or a policy objects to. This
module reads and writes the device's state, and never writes to a project.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cartex.agent.search_inputs import SearchInputs, is_exchange
from cartex.agent.skills.exchange_source import ExchangeSource
from cartex.agent.skills.local_sources import FileSource, InstalledSource, LocalSource
from cartex.agent.skills.source import AdmittedCartridge, SkillHit, SkillSource
from cartex.client.install.lock_file.lock_location import find_project_root
from cartex.client.sources.obtain import Obtainer
from cartex.client.sources.pinning import Sources
from cartex.core.artifacts.cartridge.skills import Skill
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import CartexError, Refused, UsageError, error
from cartex.core.base.messages import listing, quoted
from cartex.core.policy.evaluator import PolicyViolation
from cartex.core.search import routing
from cartex.core.trust.context import Context
from cartex.system import clock
from cartex.system.policies import load_policies

_LOCAL_CANDIDATES = 12
"""How many local skills are compared with the best of an Exchange, to route a request."""
_OVERFETCH = 4
"""Under a policy, a search looks at this many times the hits that it needs."""


class SkillSearch(NamedTuple):
    """The best skills for a query, and why any source or hit was left out."""

    hits: list[SkillHit]
    left_out: list[str]


class SkillLibrary:
    """The skills of Exchanges and cartridge files or, given no `locations`, of the project.

    If several sources have a cartridge of one name, only the first of them counts, and files come
    before Exchanges. `context` holds the signers that the user accepts. `notify` gets messages for
    the user, such as that a key was pinned.
    """

    def __init__(
        self, locations: Sequence[str], context: Context, notify: Callable[[str], None]
    ) -> None:
        self._context, self._notify = context, notify
        self._exchanges = [ExchangeSource(each, notify) for each in locations if is_exchange(each)]
        files = [Path(each) for each in locations if not is_exchange(each)]
        self._local: LocalSource | None = None
        if files or not locations:
            self._local = FileSource(files, notify) if files else InstalledSource(notify)
        self._sources: list[SkillSource] = [*filter(None, [self._local]), *self._exchanges]
        self._rules: object = None
        self._refusals: dict[tuple[Coordinate, str], str | None] = {}
        """Why the rules refuse each release and key that a search has met, or None if they don't."""

    def search(self, query: str, limit: int) -> SkillSearch:
        """Return the best skills. A source that fails is left out, unless every source does."""
        hits: list[SkillHit] = []
        problems: list[CartexError] = []
        left_out: list[str] = []
        has_rules = self._has_rules()
        for number, source in enumerate(self._sources):
            try:
                found = source.search(query, limit * _OVERFETCH if has_rules else limit)
                earlier = self._sources[:number]
                hits += [h for h in found if not any(_has(s, h.release.owner) for s in earlier)]
            except CartexError as problem:
                problems.append(problem)
        if len(problems) == len(self._sources):
            raise problems[0]
        allowed: list[SkillHit] = []
        for hit in sorted(hits, key=lambda hit: -hit.score):
            if len(allowed) == limit:
                break
            if has_rules and (reason := self._refusal(hit)):
                left_out.append(reason)
            else:
                allowed.append(hit)
        return SkillSearch(allowed, [*map(str, problems), *dict.fromkeys(left_out)])

    def route(self, request: str) -> routing.RoutingDecision:
        """Decide as `cartex route` does. The caller must still `open` the skill that is chosen."""
        index = self._local.routing_index() if self._local else None
        if index is not None and not self._exchanges:
            choice = index.choose(request)
            return routing.decision_of(choice, [hit.document for hit in choice.candidates])
        local_hits = index.search(f"{request} ", _LOCAL_CANDIDATES) if index is not None else []
        exchanges = [source.exchange() for source in self._exchanges]
        return SearchInputs(exchanges, [hit.document for hit in local_hits]).route(request)

    def open(self, name: str) -> tuple[AdmittedCartridge, Skill]:
        """Return a skill that has just passed every check, or raise `Refused` with the reason.

        `name` is PUBLISHER/ID/SKILL, PUBLISHER/ID, or a skill's own name if only one has it.
        """
        match name.split("/"):
            case [skill]:
                cartridge = self.admit(self._only_owner_of(skill))
                has_it = any(each.name == skill for each in cartridge.skills)
                return cartridge, cartridge.skill(skill if has_it else None)
            case [publisher, identifier, *rest] if len(rest) <= 1:
                cartridge = self.admit(f"{publisher}/{identifier}")
                return cartridge, cartridge.skill(rest[0] if rest else None)
        raise _unknown(name)

    def admit(self, owner: str) -> AdmittedCartridge:
        """Return the cartridge PUBLISHER/ID, read and checked afresh, or raise `Refused`."""
        with self._obtainer() as obtainer:
            return self._source_of(owner).admit(owner, obtainer)

    def admit_each(self, owners: Iterable[str]) -> Iterator[AdmittedCartridge]:
        """Yield those of the cartridges that pass every check, and report the others to `notify`."""
        with self._obtainer() as obtainer:
            for owner in owners:
                try:
                    yield self._source_of(owner).admit(owner, obtainer)
                except Refused as refusal:
                    self._notify(f"{owner} is not listed. {refusal}")

    def owners(self) -> list[str]:
        """Return the PUBLISHER/ID of every cartridge, in alphabetical order."""
        return sorted({owner for source in self._sources for owner in source.owners()})

    def _source_of(self, owner: str) -> SkillSource:
        """Return the first source that has the cartridge. One that fails is never passed over."""
        if source := next((each for each in self._sources if each.has(owner)), None):
            return source
        raise _unknown(owner)

    def _only_owner_of(self, name: str) -> str:
        owners = {owner for source in self._sources for owner in source.owners_of(name)}
        if len(owners) > 1:
            names = listing(f"{owner}/{name}" for owner in sorted(owners))
            raise UsageError(f"Several skills have this name. Give one of: {names}.")
        if not owners:
            raise _unknown(name)
        return owners.pop()

    @contextmanager
    def _obtainer(self, *, remembers_keys: bool = True) -> Iterator[Obtainer]:
        sources, context = Sources(self._notify), replace(self._context, now=clock.now())
        obtainer = Obtainer(sources, context, load_policies(find_project_root()))
        try:
            yield obtainer
            if remembers_keys:
                obtainer.remember_keys()
        finally:
            sources.close()

    def _has_rules(self) -> bool:
        """Return whether a policy or a required signer applies, and note any change to them."""
        policies, trust = load_policies(find_project_root()), self._context.policy
        rules = (policies, clock.now().date())  # An exception to a policy expires by the day.
        if rules != self._rules:
            self._rules, self._refusals = rules, {}
        return bool(policies or trust.signers or trust.registry or trust.require_trusted)

    def _refusal(self, hit: SkillHit) -> str | None:
        """Return why a hit may not be read, if it may not. Rules judge content, so this reads it."""
        key, owner = (hit.release, hit.keyid), hit.release.owner
        if key in self._refusals:
            return self._refusals[key]
        reason = None
        try:
            with self._obtainer(remembers_keys=False) as obtainer:
                self._source_of(owner).admit(owner, obtainer)
        except Refused as refusal:
            reason = f"{hit.release} is refused [{refusal.findings[0].code}]."
            if not isinstance(refusal, PolicyViolation):
                return reason  # It may pass next time, as when a damaged file is put right.
        self._refusals[key] = reason
        return reason


def _has(source: SkillSource, owner: str) -> bool:
    with suppress(CartexError):  # The search reports that source's failure already.
        return source.has(owner)
    return False


def _unknown(name: str) -> Refused:
    message = f"No source has a skill {quoted(name)}. It may have been taken down. Search for it."
    return Refused(error("skill-unknown", message))
