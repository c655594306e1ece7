"""Workflows that are written as paths, wide ones, and random ones."""

from itertools import pairwise

from support import made

GATEWAYS = {"X": "exclusive", "P": "parallel", "I": "inclusive"}
YES = {"var": "data.answer", "op": "eq", "value": "yes"}
NO = {"not": YES}
NEVER = {"all": [YES, NO]}
APPROVES, EXTERNAL = {"approval": "always"}, {"sideEffects": "external"}


def from_paths(paths, when=None, tasks=None, **more):
    """`paths` is like "a X1 b end, X1 c end". Capitals are gateways, and other names are tasks."""
    routes = [path.split() for path in paths.split(",")]
    pairs = dict.fromkeys(pair for route in routes for pair in pairwise(route))

    def node(name):
        if name in ("end", "stop"):
            return {"id": name, "type": "event", "event": name}
        if name[0] in GATEWAYS:
            return {"id": name.lower(), "type": "gateway", "gateway": GATEWAYS[name[0]]}
        return made.task(name, **(tasks or {}).get(name, {}))

    conditions = {tuple(key.split()): {"when": value} for key, value in (when or {}).items()}
    types = {"n": "integer", "r": "number", "b": "boolean", "data": "object"}
    return {
        **{key: value for key, value in made.workflow().items() if key != "limits"},
        "variables": [{"name": name, "type": kind} for name, kind in types.items()],
        "start": routes[0][0].lower(),
        "nodes": [node(name) for name in dict.fromkeys(name for route in routes for name in route)],
        "edges": [
            {"from": a.lower(), "to": b.lower(), **conditions.get((a, b), {})} for a, b in pairs
        ],
        **more,
    }


def wide_workflows(width):
    """Yield a name, a workflow with this many parallel branches, and the properties that it fails."""

    def wide(before, branch, after, **options):
        branches = [branch.replace("#", str(number)) for number in range(width)]
        return from_paths(", ".join([before, *branches, after]), **options)

    limit, last = {"limits": {"maxSteps": 3 * width}}, f"t{width - 1}"
    joined = ("a P", "P t# Pj", "Pj z end")
    approvals = {f"t{number}": APPROVES for number in range(width)} | {"z": EXTERNAL}
    yield "joined", wide(*joined), []
    yield "never joined", wide("a P", "P t# end", "end"), []
    yield "inclusive", wide("a I", "I t# Ij", "Ij z end"), []
    yield "in a loop", wide("a P", "P t# Pj", "Pj X end, X a", **limit), []
    yield "inclusive, in a loop", wide("a I", "I t# Ij", "Ij X end, X a", **limit), []
    yield "a retry in each", wide("a P", "P t# X# Pj, X# t#", "Pj end", **limit), []
    yield "first one stops", wide("a P", "P t# stop", "stop"), []
    yield "all approve", wide(*joined, tasks=approvals), []
    yield "merged", wide("a P", "P t# X", "X z end"), ["no-duplicate-tokens"]
    yield "one may leave", wide("a P X end, X Pj", *joined[1:]), ["no-deadlock"]
    yield "each may leave", wide("a P", "P t# X# Pj, X# end", "Pj end"), ["no-deadlock"]
    yield "limit too low", wide(*joined, limits={"maxSteps": width}), ["bounded-loops"]
    racing = {"t0": APPROVES, last: EXTERNAL}
    yield "approval races", wide(*joined, tasks=racing), ["approval-before-external"]
    endless = wide("a P b X b, X Pj", *joined[1:], when={"X Pj": NEVER}, **limit)
    yield "one never ends", endless, ["no-deadlock", "no-dead-tasks"]


def random_workflow(rng):
    """Nest blocks at random, then add a few stray edges. It may break the structural rules."""
    names, paths, when = [], [], {}

    def new(prefix):
        names.append(f"{prefix}{prefix.lower()}{len(names)}")
        return names[-1]

    def block(before, depth):
        shape = rng.choice("tttPPXIL" if depth < 2 else "t") if depth else rng.choice("PPPIL")
        if shape == "t":
            paths.append(f"{before} {new('t')}")
            return names[-1]
        first = new("X" if shape == "L" else shape)
        paths.append(f"{before} {first}")
        if shape == "L":
            inner, last = block(first, depth + (depth > 0)), new("X")
            paths.append(f"{inner} {last} {first}")
            return last
        last = new(shape if rng.random() < 0.85 else rng.choice("PXI"))
        for branch in range(rng.choice([2, 2, 3])):
            target = rng.choice(["end", "stop"]) if branch and rng.random() < 0.15 else last
            paths.append(f"{block(first, depth + 1)} {target}")
        return last

    paths.append(f"{block(new('t'), 0)} {new('t')} end")
    gateways = [name for name in names if name[0] in GATEWAYS]
    paths += (
        f"{rng.choice(gateways)} {rng.choice(names)}" for _ in range(rng.choice([0, 0, 1, 2]))
    )
    for pair in (pair for path in paths for pair in pairwise(path.split())):
        if pair[0][0] in "XI" and rng.random() < 0.15:
            when[" ".join(pair)] = rng.choice([YES, NO, NEVER])
    tasks = {name: rng.choice([{}, {}, {}, APPROVES, APPROVES, EXTERNAL]) for name in names}
    return from_paths(", ".join(paths), when, tasks, limits={"maxSteps": rng.randint(2, 12)})
