"""An `oci://` source downloads only the parts of the Exchange's archive that it needs."""

import gzip
import io
import json
import random
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.client.sources import exchange as open_exchange
from cartex.core.base.findings import Refused
from cartex.oci.archive import read_file, write_archive
from cartex.oci.archive_index import INDEX_ANNOTATION, ArchiveIndex, find_in_bucket
from cartex.oci.manifests import ROOT_FILE_DIGEST
from support import made
from support.oci import counting
from support.web import Reply

INSTALL = ("install", "org.example/review", "--dir", "skills")
LARGE = 200_000


@pytest.fixture
def exchange(team):
    team.release()
    team.release(name="large", body=random.Random(0).randbytes(LARGE).hex(" "))
    return team.build()


@pytest.fixture
def add_source(cli, push, front, prefix, monkeypatch):
    monkeypatch.setattr(open_exchange, "UPLOAD_PAUSE_SECONDS", 0)
    push("--single-repository", "--no-referrers")
    arguments = ("source", "add", "team", f"oci://{front.host}/{prefix}", "--plain-http")
    return lambda **options: cli(*arguments, **options)


def whole_downloads(front):
    return sum(
        request.method == "GET" and "/blobs/" in request.path and "range" not in request.headers
        for request in front.seen
    )


def with_annotations(changes):
    def meddle(request, forward):
        reply = forward(request)
        if "/manifests/" not in request.path:
            return reply
        manifest = json.loads(reply.body)
        manifest["annotations"] |= changes
        return Reply(200, manifest)

    return meddle


def without_ranges(request, forward):
    request.headers = {key: value for key, value in request.headers.items() if key != "range"}
    return forward(request)


def test_a_search_and_an_install_leave_other_skills_alone(cli, add_source, front, tmp_path):
    sizes = counting(front)
    add_source()
    assert "review" in cli("search", "review", "--in", "team").out
    cli(*INSTALL)
    assert (tmp_path / "skills/review/SKILL.md").is_file()
    assert sum(sizes) < LARGE / 2


def test_a_mirror_starts_with_one_download_and_then_takes_the_changes(
    cli, add_source, push, team, front, tmp_path
):
    add_source()
    cli("mirror", "team", "copy")
    assert whole_downloads(front) == 1
    team.release("1.1.0")
    team.build()
    push("--single-repository", "--no-referrers")
    cli("mirror", "team", "copy")
    assert whole_downloads(front) == 1
    assert made.snapshot(tmp_path / "copy") == made.snapshot(team.out)


@pytest.mark.parametrize("meddle", [without_ranges, with_annotations({INDEX_ANNOTATION: None})])
def test_without_ranges_or_an_index_the_archive_is_downloaded_once(cli, add_source, front, meddle):
    front.meddle = meddle
    add_source()
    front.seen.clear()
    cli(*INSTALL)
    assert not any("/blobs/" in request.path for request in front.seen)


def test_the_root_must_be_the_one_that_the_manifest_names(add_source, front):
    front.meddle = with_annotations({ROOT_FILE_DIGEST: "sha256:" + "0" * 64})
    assert "registry-reply-invalid" in add_source(status=1).err


def test_a_changed_file_is_refused(cli, add_source, front, tmp_path):
    def meddle(request, forward):
        reply = forward(request)
        if reply.status == 206 and b"cartridge.acx\0" in (part := gzip.decompress(reply.body)):
            reply.body = gzip.compress(part.replace(b"SQLite format", b"SQLite FORMAT"), 9)
        return reply

    add_source()
    front.meddle = meddle
    assert "file-changed" in cli(*INSTALL, status=1).err
    assert not (tmp_path / "skills/review").exists()


PATHS = st.lists(st.text("abé", min_size=1, max_size=60), min_size=1, max_size=3).map("/".join)


@given(st.dictionaries(PATHS, st.binary(max_size=600), max_size=40))
def test_every_file_is_found_by_the_index_and_by_tar(files):
    written = write_archive(files.items(), target := io.BytesIO())
    index, archive = ArchiveIndex.from_annotation(written.annotation), target.getvalue()

    def part(place):
        return archive[place.offset : place.offset + place.length]

    for path, data in files.items():
        place = find_in_bucket(part(index.bucket_of(path)), path)
        assert read_file(part(place), path, len(data)) == data
        with pytest.raises(Refused):
            read_file(part(place), path, len(data) - 1)
    assert find_in_bucket(part(index.bucket_of("absent")), "absent") is None
    with tarfile.open(fileobj=io.BytesIO(gzip.decompress(archive))) as tar:
        assert {m.name: tar.extractfile(m).read() for m in tar if m.isfile()} == files
