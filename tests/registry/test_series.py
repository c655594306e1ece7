"""An artifact's versions are listed once for a whole command, and the list stays right."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from cartex.core.base.coordinates import Coordinate
from cartex.registry.adding.series import Series
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from support import made

VERSIONS = st.from_regex(r"\A[12]\.(0|9|10)\.0(-RC|-a\.1)?(\+b)?\Z")


@settings(max_examples=30)
@given(st.lists(VERSIONS, unique=True, min_size=1, max_size=6))
def test_a_series_that_is_kept_equals_one_that_is_read_again(versions):
    releases = [Coordinate("cartridge", made.PUBLISHER, "review", each) for each in versions]
    with tempfile.TemporaryDirectory() as folder:
        registry = Registry(Path(folder))
        kept = Series(registry, Ledger(registry), releases[0])
        for release in releases:
            assert not kept.is_used(release.version)
            made.write(Path(folder), {release.registry_path: ""})
            kept = kept.with_release(release).wanting(release)
            read = Series(registry, Ledger(registry), release)
            assert (kept.used, kept.stored, kept.current) == (read.used, read.stored, read.current)
            assert kept.is_used(release.version.lower())


def test_adding_more_versions_does_not_list_their_folder_more_often(team, tmp_path, monkeypatch):
    listings, list_versions = [], Registry.versions
    monkeypatch.setattr(Registry, "versions", lambda *a: listings.append(a) or list_versions(*a))
    source, counts = made.skill(tmp_path), []
    for minors in (range(2), range(2, 8)):
        files = {f"{n}.acx": made.packed(source, version=f"1.{n}.0") for n in minors}
        made.write(tmp_path, files)
        team.run("add", *files)
        counts.append(len(listings))
        listings.clear()
    assert counts[0] == counts[1]
