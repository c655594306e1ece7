import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartex.core.artifacts.cartridge.learned import Learned, as_rows, merge, repository_identity


def record(**changes):
    fields = {
        "id": "a",
        "title": "t",
        "summary": "s",
        "sourceType": "memory",
        "portable": False,
        "zone": "save",
    }
    fields |= {
        "codebaseFingerprint": "one",
        "timestamp": "2026-01-01T00:00:00Z",
        "impact": "neutral",
    }
    return Learned.of(fields | {"xpAwarded": 0, "tags": [], "artifactFingerprint": ""} | changes)


COPIES = st.lists(
    st.builds(
        record,
        id=st.sampled_from("abcd"),
        title=st.sampled_from(["t", "T", "tt"]),
        codebaseFingerprint=st.sampled_from(["one", "one", "two"]),
        foreign=st.sampled_from([False, False, True]),
        timestamp=st.sampled_from(["2026-01-01T00:00:00Z", "2026-01-01T01:00:00+01:00"]),
        xpAwarded=st.sampled_from([1, 1.0, 2]),
        tags=st.sampled_from([[], ["x"]]),
    ),
    max_size=5,
)


@settings(max_examples=300)
@given(COPIES, COPIES, COPIES)
def test_merging_is_commutative_associative_and_idempotent(a, b, c):
    whole = as_rows(merge(a, b, c), ["a"])
    assert as_rows(merge(merge(a, b), c), ["a"]) == whole
    assert as_rows(merge(merge(c, b), a), ["a"]) == whole
    assert as_rows(merge(merge(a, b, c), b, merge(c, a)), ["a"]) == whole
    assert len(whole) == len(merge(a, b, c))


def test_conflicts_are_settled_as_acx_says():
    first = record(
        title="bb",
        summary="longer",
        impact="negative",
        tags=["x"],
        timestamp="2026-01-01T05:00:00+09:00",
    )
    (merged,) = merge(
        [first], [record(title="ba", summary="z", impact="positive", tags=["w"], xpAwarded=3)]
    )
    settled = [
        merged.fields[key]
        for key in ("title", "summary", "impact", "tags", "xpAwarded", "timestamp")
    ]
    assert settled == ["bb", "longer", "negative", ["w", "x"], 3, "2026-01-01T00:00:00Z"]
    assert len(merge([record(), record(id="b", title=" T ")])) == 1
    assert len(merge([record(), record(foreign=True), record(codebaseFingerprint="two")])) == 3


@pytest.mark.parametrize(
    "origin",
    [
        "https://me:secret@Example.com:443/Team/App.git/",
        "git@example.com:team/app.git",
        "ssh://git@example.com:22/team/app",
    ],
)
def test_a_remote_has_one_spelling(origin):
    assert repository_identity(origin) == "example.com/team/app"
