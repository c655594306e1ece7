"""What the steps of a history choose from, and how they compare an outcome with the model."""

from hypothesis import strategies as st

from support.trust_world import MISHAPS, PUBLISHERS

publishers = st.sampled_from(PUBLISHERS)
devices = st.sampled_from(("laptop", "server"))
addresses = st.sampled_from(("exchange", "mirror"))
ages = st.sampled_from(range(4))  # How far back from the newest release or key.
mishaps = st.sampled_from(
    [None] * 90 + [(kind, change) for kind in MISHAPS for change in (0, 1, 2, 3, 5, 8, 11, 15, 20)]
)


def pick(items, age):
    return items[-1 - age % len(items)]


def assert_agrees(expected, actual, ran):
    assert expected in (None, actual), f"The model expects {expected}.\n{ran.out}\n{ran.err}"
