"""Test the size of a release's page, and the order of releases by time."""

import re
import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from cartex.builder.hosts.offer import HostOffer
from cartex.builder.jobs import BuildInputs, JobContext
from cartex.builder.pages import artifact_pages, catalog_pages, feeds, page_size
from cartex.builder.releases import ReleaseLoader
from cartex.core.artifacts.reading import read_artifact
from cartex.core.signing import signed_json
from cartex.core.verify import verify
from cartex.registry.layout import Registry
from cartex.registry.survey import survey_registry
from cartex.system.context import device_context
from support import made
from support.outside import ROOT

LEFT_OUT = re.compile(r"too large to show: ([^.]*)\.")


def load(folder, releases):
    """Put releases in a new registry, and return a job's context for it. No static file is built."""
    for data in releases:
        made.write(
            folder / "registry", {verify(data, device_context()).coordinate.registry_path: data}
        )
    registry, out = Registry(folder / "registry"), folder / "out"
    loader = ReleaseLoader(registry, folder, out, {})
    loader.load_all()
    survey = survey_registry(registry, loader.summaries, [])
    downloads = {each: loader.loaded[each.registry_path].downloads for each in survey.releases}
    offer = HostOffer(survey, registry.config, downloads)
    return JobContext(BuildInputs(registry, survey, offer, loader.loaded, loader.spooled, out, {}))


def newest_page(*releases):
    """Return the page of the last of these versions, after checking the size that the manual gives."""
    with tempfile.TemporaryDirectory() as folder:
        context = load(Path(folder), releases)
        jobs = artifact_pages.page_jobs(context.survey, context.offer)
        newest = verify(releases[-1], device_context()).coordinate
        job = next(job for job in jobs if job.needs == (newest,))
        job.function(context, *job.arguments)
        (page,) = [path.read_bytes() for path in Path(folder).rglob("index.html")]
    artifact = read_artifact(releases[-1])
    source_bytes = len(releases[-1])
    if artifact.kind.name == "cartridge":
        source_bytes = sum(len(item.source_ref) + item.size for item in artifact.rom.objects)
    assert len(page) <= 100_000 + 16 * source_bytes
    return page.decode()


def cartridge(body="Hello.", files=None, version=None):
    with tempfile.TemporaryDirectory() as folder:
        return made.packed(made.skill(Path(folder), files=files, body=body), version=version)


def plan(steps):
    steps = [
        {"id": f"s{n}", "action": "read", "after": [f"s{k}" for k in after]} for n, after in steps
    ]
    body = {"plan": "p", "steps": steps}
    return made.signed({"schemaVersion": "cartex.plan/1", **made.card("p"), "plan": body})


def test_the_manual_states_the_limit():
    limit = f"{page_size.BASE_BYTES // 1000} kB plus {page_size.SOURCE_MULTIPLE} times"
    assert limit in (ROOT / "site/docs/reference/site.md").read_text()


PIECES = (
    ">",
    "- ",
    "|a",
    "|-:",
    "\n",
    "|a\n",
    '"',
    "\xad",
    "[a]",
    "[a]: b\n",
    "[^a]",
    "*a*",
    "#\n",
)
RUNS = st.tuples(st.sampled_from(PIECES), st.sampled_from([1, 300, 5000]))


@settings(max_examples=25)
@given(st.lists(RUNS, min_size=1, max_size=5), st.integers(0, 12))
@example([("|a", 500), ("\n", 1), ("|-:", 500), ("\n", 1), ("|a\n", 500)], 0)
@example([(">", 39_000)], 0)
def test_a_cartridge_stays_within_the_limit_with_all_its_text(runs, copies):
    body = "".join(piece * times for piece, times in runs)
    page = newest_page(cartridge(body, {f"{n}.md": body[:9000] for n in range(copies)}))
    assert "Files, as they install" in page


@settings(max_examples=8)
@given(st.integers(2, 100), st.integers(0, 3))  # A plan with more arrows is never drawn.
@example(130, 2)
def test_a_diagram_stays_within_the_limit(count, long_arrows):
    steps = [(n, {*range(min(n, long_arrows)), n - 1} - {-1}) for n in range(count)]
    page = newest_page(plan(steps))
    assert LEFT_OUT.findall(page) == ([] if 'class="cx-diagram"' in page else ["diagram"])
    assert "cx-verdicts" in page


def test_a_long_chain_keeps_its_diagram():
    assert "cx-diagram" in newest_page(plan((n, {n - 1} - {-1}) for n in range(150)))


def test_a_path_repeated_in_every_row_is_left_out_with_a_notice():
    hosts = " ".join(f"https://h{number}.example.net" for number in range(200))
    page = newest_page(cartridge(files={"/".join(["'" * 200] * 4): hosts}))
    assert LEFT_OUT.findall(page) == ["facts"]
    assert "No script" not in page


def test_a_large_earlier_version_does_not_enlarge_the_page():
    files = {"/".join(["'" * 200] * 4) + str(number): "a" for number in range(100)}
    page = newest_page(cartridge(files=files), cartridge(version="2.0.0"))
    assert LEFT_OUT.findall(page) == ["changes"]


def test_a_stable_version_is_compared_with_the_stable_one_before_it():
    versions = {"1.0.0": "Old.", "2.0.0-rc.1": "New.", "2.0.0": "New."}
    page = newest_page(*(cartridge(body, version=version) for version, body in versions.items()))
    assert re.search(r"Changes since <a [^>]*>1\.0\.0<", page)
    assert "<td>+<b>New</b>." in page


def test_a_long_change_says_how_much_is_not_shown():
    page = newest_page(cartridge(files={"a.txt": "a\n" * 5000}), cartridge(version="2.0.0"))
    unshown = re.search(r"([\d,]+) more lines of this change", page)[1].replace(",", "")
    assert page.count('class="cx-del"') + int(unshown) == 5000


def test_notices_lead_to_a_version_that_can_be_installed(team):
    made.write(team.registry, {"cartex.toml": 'url = "https://example.org/x/"\noci = "a.org/b"'})
    for version in ("1.0.0", "1.1.0", "1.2.0", "1.3.0", "2.0.0", "3.0.0-rc.1"):
        team.release(version)
    team.build()
    for version, change in {
        "1.0.0": ("--supersede", "org.example/review@1.1.0"),
        "1.1.0": ("--withdraw",),
        "1.2.0": ("--takedown",),
    }.items():
        team.run("status", f"org.example/review@{version}", *change, "--reason", "It is wrong.")
    folder = team.build() / "artifacts/cartridge/org.example/review"
    pages = {path.parent.name: path.read_text() for path in folder.glob("*/index.html")}
    for version, page in pages.items():
        notices = "".join(re.findall(r'(?s)<p class="cx-notice.*?</p>', page))
        links = re.findall(r"review/([^/]+)/index.html", notices)
        assert links == ([] if version == "2.0.0" else ["2.0.0"])
    commands = {
        version: re.findall(r"<pre><code>(\w+ \w+)", page) for version, page in pages.items()
    }
    assert commands["1.1.0"] == ["cartex verify"]
    assert commands["1.0.0"] == ["cartex install", "npx skills", "oras pull", "cartex verify"]


def test_releases_are_ordered_and_dated_by_the_instant_of_their_signing(tmp_path, monkeypatch):
    times = {
        "newest": "2026-06-01T23:30:00-02:00",
        "fraction": "2026-06-01T22:00:00.5Z",
        "whole": "2026-06-01T22:00:00Z",
        "oldest": "2026-06-02T09:00:00+12:00",
    }
    releases = []
    for name, time in times.items():
        monkeypatch.setattr(signed_json, "format_time", lambda _, time=time: time)
        releases.append(made.signed(made.workflow(name)))
    context = load(tmp_path, releases)
    current = catalog_pages.releases_by_name(context.survey)
    feeds.write_feeds(context, current, times["whole"])
    feed = (tmp_path / "out/feed.xml").read_text()
    assert re.findall(r"<title>The (\w+)", feed) == list(times)
    assert catalog_pages.newest_first(current)[0].coordinate.id == "newest"
    assert "<dd>2026-06-02</dd>" in newest_page(releases[0])
    assert "<dd>2026-06-01</dd>" in newest_page(releases[-1])
