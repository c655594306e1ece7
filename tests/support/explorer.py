"""A brute-force reading of the plan semantics. It tries every run, and shares no code with Cartex.

A state holds, for each step, (phase, locks held, times begun).
"""

import random
from functools import cache
from itertools import combinations

PHASES = ("pending", "waiting", "executing", "completed", "failed", "skipped")


class Explorer:
    def __init__(self, plan):
        self.plan, self.steps = plan, plan["nodes"]
        self.number = {step["id"]: i for i, step in enumerate(self.steps)}
        self.start = (("pending", 0, 0),) * len(self.steps)
        self.edges, queue = {}, [self.start]
        while queue:
            state = queue.pop()
            if state not in self.edges:
                self.edges[state] = dict(self.events(state))
                queue += self.edges[state].values()

    def holder(self, state, lock):
        return next(
            (i for i, (_, held, _) in enumerate(state) if lock in self.steps[i]["locks"][:held]),
            None,
        )

    def events(self, state):
        for i, (phase, held, begun) in enumerate(state):
            step, changes = self.steps[i], {}
            locks, retries = step["locks"], step["retries"]
            if phase == "pending" and all(
                state[self.number[d]][0] == "completed" for d in step["after"]
            ):
                changes["begin", None] = ("waiting" if locks else "executing", 0, min(begun + 1, 3))
            if phase == "waiting" and self.holder(state, locks[held]) is None:
                changes["acquire", locks[held]] = (
                    "executing" if held + 1 == len(locks) else "waiting",
                    held + 1,
                    begun,
                )
            if phase == "executing":
                changes["complete", None] = ("completed", 0, 0)
            if phase == "executing" or (phase == "waiting" and step["timeout_ms"]):
                changes["fail", None] = (
                    ("pending", 0, begun)
                    if retries == "unbounded" or begun <= retries
                    else ("failed", 0, 0)
                )
            for (event, lock), new in changes.items():
                yield (step["id"], event, lock), (*state[:i], new, *state[i + 1 :])

    def replay(self, trace):
        """The states that a trace passes through. It raises if an event can't happen."""
        states = [self.start]
        for event in trace:
            if event.event != "stuck":
                states.append(self.edges[states[-1]][event.step, event.event, event.lock])
        return states

    def skipped(self, state, i, seen=()):
        before = [self.number[name] for name in self.steps[i]["after"]]
        return any(
            state[d][0] == "failed" or (d not in seen and self.skipped(state, d, (*seen, d)))
            for d in before
        )

    def settled(self, state):
        return all(
            state[i][0] in ("completed", "failed") or self.skipped(state, i)
            for i in range(len(state))
        )

    def those(self, state, *phases):
        return [
            step for step, (phase, _, _) in zip(self.steps, state, strict=True) if phase in phases
        ]

    def unauthorized(self, state):
        begun = self.those(state, "waiting", "executing")
        grants = [step["authorizes"] for step in self.those(state, "completed")]
        return any(
            not any(grant is True or step["id"] in (grant or ()) for grant in grants)
            for step in begun
            if step["destructive"] or step["requires_auth"]
        )

    def conflicting(self, state):
        working = [step for step in self.those(state, "executing") if step["destructive"]]
        return any(set(a["resources"]) & set(b["resources"]) for a, b in combinations(working, 2))

    def deadlocked(self, state):
        waits = {
            i: self.holder(state, self.steps[i]["locks"][held])
            for i, (phase, held, _) in enumerate(state)
            if phase == "waiting"
        }
        walkers = set(waits)
        for _ in state:
            walkers = {waits[i] for i in walkers} & waits.keys()
        return bool(walkers)

    def starved(self, state):
        have = {
            *self.plan["inputs"],
            *(n for s in self.those(state, "completed") for n in (s["id"], *s["outputs"])),
        }
        return any(
            not have.issuperset(step["inputs"])
            for step in self.those(state, "waiting", "executing")
        )

    def repeated(self, state):
        return any(
            begun > 1 and not step["idempotent"]
            for step, (_, _, begun) in zip(self.steps, state, strict=True)
        )

    def bad_states(self):
        return {
            "auth-before-destructive": self.unauthorized,
            "no-conflicting-destructive": self.conflicting,
            "no-resource-deadlock": self.deadlocked,
            "data-flow-integrity": self.starved,
            "retry-is-safe": self.repeated,
        }

    def verdicts(self):
        found = {
            name: "fail" if any(map(test, self.edges)) else "pass"
            for name, test in self.bad_states().items()
        }
        finite = self.fixpoint(
            set(), lambda s, good: all(t in good for t in self.edges[s].values())
        )
        ends_well = all(self.settled(state) for state, moves in self.edges.items() if not moves)
        found["all-nodes-terminate"] = "pass" if self.start in finite and ends_well else "fail"
        return found | {"deadline-safety": self.deadline()}

    def deadline(self):
        """Tick the clock, with each attempt taking its whole timeout and only the last succeeding."""
        if self.plan["deadline_ms"] is None or not any(step["timeout_ms"] for step in self.steps):
            return "skipped"
        spent, done = dict.fromkeys(self.number, 0), set()
        for _ in range(self.plan["deadline_ms"]):
            for step in [s for s in self.steps if done.issuperset(s["after"])]:
                spent[step["id"]] += 1
                if step["retries"] != "unbounded" and spent[step["id"]] == (
                    step["timeout_ms"] or 0
                ) * (step["retries"] + 1):
                    done.add(step["id"])
        return "pass" if len(done) == len(self.steps) else "fail"

    def fixpoint(self, states, belongs):
        while (changed := {state for state in self.edges if belongs(state, states)}) != states:
            states = changed
        return states

    def atom(self, text, state):
        family, *rest = text.split(".")
        if family == "lock":
            return self.holder(state, rest[0]) is not None
        if family == "node":
            i = self.number[rest[0]]
            return self.skipped(state, i) if rest[1] == "skipped" else state[i][0] == rest[1]
        phases = {phase for phase, _, _ in state}
        return (
            phases <= {"completed"}
            if rest == ["completed"]
            else self.settled(state) and "failed" in phases
        )

    def satisfying(self, formula):
        if isinstance(formula, str):
            return {state for state in self.edges if self.atom(formula, state)}
        op, (p, q) = formula[0], [self.satisfying(part) for part in (formula[1], formula[-1])]
        everything = set(self.edges)
        if op in ("!", "&&", "||", "->"):
            return {"!": everything - p, "&&": p & q, "||": p | q, "->": (everything - p) | q}[op]

        def then(state, states):
            return (all if op[0] == "A" else any)(
                t in states for t in self.edges[state].values() or [state]
            )

        if op[1] == "X":
            return {state for state in everything if then(state, p)}
        if op[1] == "G":
            return self.fixpoint(everything, lambda s, z: s in p and then(s, z))
        return self.fixpoint(
            set(), lambda s, z: s in q or ((op[1] == "F" or s in p) and then(s, z))
        )


def random_plan(rng, most_steps=4):
    ids = [f"s{i}" for i in range(rng.randint(1, most_steps))]
    lock_counts = rng.choice([[0], [0, 0, 1], [0, 1, 2, 2, 3], [2]])
    density, retries = (
        rng.choice([0.1, 0.3, 0.6]),
        rng.choice([[0], [0, 0, 0, 1], [0, 0, 0, 0, 1, "unbounded"]]),
    )
    timed = rng.choice([0, 0.5, 1])

    def some(names, chance):
        return [name for name in names if rng.random() < chance]

    steps = [
        {
            "id": name,
            "action": "act",
            "after": some(ids[:i], density) + some(ids[i:], 0.015),
            **{flag: rng.random() < 0.4 for flag in ("destructive", "authorizes", "idempotent")},
            "requires_auth": rng.random() < 0.1,
            "resources": some("rq", 0.6),
            "locks": rng.sample("abc", rng.choice(lock_counts)),
            "inputs": some(["x", "y", *ids[:i]], 0.12),
            "outputs": some("xy", 0.4),
            "retries": rng.choice(retries),
            "timeout_ms": rng.randint(1, 3) if rng.random() < timed else None,
        }
        for i, name in enumerate(ids)
    ]
    rng.shuffle(steps)
    return {
        "plan": "random",
        "nodes": steps,
        "inputs": some("x", 0.3),
        "deadline_ms": rng.choice([None, 3, 6]),
    }


def random_formula(rng, plan, depth=3):
    steps = rng.sample(plan["nodes"], min(len(plan["nodes"]), rng.randint(1, 2)))
    named = [f"node.{step['id']}.{phase}" for step in steps for phase in PHASES]
    named += [f"lock.{lock}.held" for step in steps for lock in step["locks"]]
    whole = ["plan.completed", "plan.failed"]
    atoms = rng.choice([named, named, named, whole, named + whole * 4])
    temporal = ["AG", "AF", "EG", "EF", "AU", "EU"] * 2 + ["AX", "EX"] * (rng.random() < 0.2)

    def build(levels, ops):
        if not levels:
            return rng.choice(atoms)
        op = rng.choice(ops)
        parts = [
            build(rng.randrange(levels), [*temporal, *["!", "&&", "||", "->"] * 4])
            for _ in range(2)
        ]
        return (op, *parts) if op in ("&&", "||", "->", "AU", "EU") else (op, parts[0])

    return build(depth, temporal)


@cache
def written(formula):
    if isinstance(formula, str):
        return formula
    op, *parts = formula[0], *map(written, formula[1:])
    if op in ("AU", "EU"):
        return f"{op[0]}[{parts[0]} U {parts[1]}]"
    return f"{op} {parts[0]}" if len(parts) == 1 else f"({parts[0]} {op} {parts[1]})"


def seeded(count, first=0):
    return (random.Random(seed) for seed in range(first, first + count))
