"""Test that the index finds the cartridges that comparing every one of them finds."""

from hypothesis import given
from hypothesis import strategies as st

from cartex.core.artifacts.staffing_profile import Profile
from cartex.core.artifacts.workflow import staffing
from cartex.core.artifacts.workflow.model import Workflow
from cartex.core.base.coordinates import Coordinate
from support import made

NAME = st.sampled_from("ab")
NAMES = st.lists(NAME, unique=True)
LEVEL = st.fixed_dictionaries({"level": st.integers(0, 9), "tier": NAME, "issuer": NAME})
PROFILE = st.fixed_dictionaries(
    {"role": NAME, "capabilities": st.lists(NAMES, max_size=2), "skills": NAMES},
    optional={"level": LEVEL},
)
STATUS = st.sampled_from(["active", "deprecated", "withdrawn"])
NEEDS = {
    "role": NAME,
    "minLevel": st.fixed_dictionaries({"acxLevel": st.integers(0, 9)}),
    "capabilities": st.tuples(st.fixed_dictionaries({"taskType": NAME, "stack": NAMES})).map(list),
}
SLOT = st.fixed_dictionaries({}, optional=NEEDS).filter(bool)
BINDING = SLOT.map(lambda slot: {"bind": "slot", "slot": slot}) | st.just(
    {"bind": "hash", "romDigest": f"sha256:{0:064}"}
)


def candidate(number, profile, status="active"):
    coordinate = Coordinate("cartridge", made.PUBLISHER, f"c{number}", "1.0.0")
    return staffing.TeamCandidate(coordinate, f"sha256:{number:064}", Profile.read(profile), status)


@given(st.lists(st.tuples(PROFILE, STATUS), max_size=8), BINDING, NAMES)
def test_the_best_fits_are_those_that_staffing_ranks_first(offers, binding, skills):
    document = made.workflow() | {"participants": [{"alias": "worker", **binding}]}
    if skills:
        document["nodes"][0]["requires"] = {"skills": skills}
    workflow = Workflow.read(document)
    candidates = [candidate(number, *offer) for number, offer in enumerate(offers)]
    (staffed,) = staffing.staff(workflow, candidates)
    (best,) = staffing.CandidateIndex(candidates).best_fits(workflow, 2)
    assert best.candidates == [fit for fit in staffed.candidates if fit.fits][:2]


def test_cartridges_with_another_role_are_never_looked_at(monkeypatch):
    roles = ["writer"] * 50 + ["reviewer"]
    profiles = [{"role": role, "capabilities": [], "skills": []} for role in roles]
    index = staffing.CandidateIndex(candidate(*numbered) for numbered in enumerate(profiles))
    seen = []
    monkeypatch.setattr(staffing, "_objections", lambda _, offer, *__: seen.append(offer) or ())
    index.best_fits(Workflow.read(made.workflow()), 12)
    assert {offer.coordinate.id for offer in seen} == {"c50"}
