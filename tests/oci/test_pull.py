import gzip
import io
import shutil
import tarfile

import pytest

from cartex.core.base.findings import Refused
from cartex.core.exchange.merkle import Manifest
from cartex.oci.archive import member_order, unpack
from cartex.system.context import device_context
from cartex.system.exchange_folder import ExchangeFolder
from support import made
from support.outside import run
from support.web import Reply

REVIEW = "cartridges/org.example/review"


@pytest.fixture
def pull(cli, push, front, prefix):
    push()
    return lambda path="", *more, **options: cli(
        "pull", f"oci://{front.host}/{prefix}{path}", "-o", "got", "--plain-http", *more, **options
    )


def test_the_exchange_comes_back_whole(pull, exchange, tmp_path):
    assert "signer-mismatch" in pull("", "--signer", "other.pub", status=1).err
    assert not (tmp_path / "got").exists()
    assert pull("", "--signer", "key.pub", "--json").json["ok"]
    assert made.snapshot(tmp_path / "got") == made.snapshot(exchange)
    pull()


def test_it_replaces_neither_a_newer_exchange_nor_a_users_file(pull, team, tmp_path):
    team.build(out=tmp_path / "got")
    assert "exchange-rollback" in pull(status=1).err
    shutil.rmtree(tmp_path / "got")
    before = made.snapshot(made.write(tmp_path / "got", {"review-1.0.0.acx": "Mine."}))
    assert "output-exists" in pull(status=1).err
    assert "output-exists" in pull(f"/{REVIEW}:1.0.0", status=1).err
    assert made.snapshot(tmp_path / "got") == before


@pytest.mark.parametrize("path", ["", f"/{REVIEW}:1.0.0"])
@pytest.mark.parametrize("part", ["/blobs/", "/manifests/", "endless"])
def test_other_bytes_are_refused(pull, front, path, part, tmp_path):
    def meddle(request, forward):
        reply = forward(request)
        if part == "endless" and "/blobs/" in request.path:
            return Reply(200, iter(lambda: bytes(65536), None))
        if part in request.path:
            reply.body = reply.body[:-1] + b" }" if "man" in part else reply.body[::-1]
        return reply

    front.meddle = meddle
    assert "registry-reply-invalid" in pull(path, status=1).err
    assert not (tmp_path / "got").exists()


def test_a_sound_artifact_under_another_version_is_refused(pull, oci_host, prefix):
    run("oras", "tag", "--plain-http", f"{oci_host}/{prefix}/{REVIEW}:1.0.0", "2.0.0", "stable")
    assert "path-mismatch" in pull(f"/{REVIEW}:2.0.0", status=1).err
    pull(f"/{REVIEW}:stable")


def member(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(data)
    for key, value in fields.items():
        setattr(info, key, value)
    return info, data


CHANGES = {
    "escape": (lambda m: [*m, member("../escaped", b"x")], "file-extra"),
    "absolute": (lambda m: [*m, member("/escaped", b"x")], "file-extra"),
    "link": (lambda m: [*m, member("l", type=tarfile.SYMTYPE, linkname="..")], "archive-invalid"),
    "twice": (lambda m: [*m, m[-1]], "file-extra"),
    "short": (lambda m: m[:-1], "file-missing"),
    "bomb": (lambda m: [*m[:-1], member(m[-1][0].name, bytes(20 << 20))], "file-changed"),
    "header bomb": (lambda m: [*m, member("x" * (1 << 20))], "archive-invalid"),
    "endless folders": (lambda m: m + [member("d", type=tarfile.DIRTYPE)] * 999, "archive-invalid"),
}


@pytest.mark.parametrize(("change", "code"), CHANGES.values(), ids=CHANGES)
def test_an_archive_yields_only_what_its_root_lists(exchange, tmp_path, change, code):
    folder, context, buffer = ExchangeFolder(exchange), device_context(), io.BytesIO()
    names = member_order(Manifest(folder.signed_root(context).root.manifest, folder.fetch))
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for info, data in change([member(name, (exchange / name).read_bytes()) for name in names]):
            archive.addfile(info, io.BytesIO(data))
    with pytest.raises(Refused) as refusal:
        unpack(io.BytesIO(gzip.compress(buffer.getvalue(), 1)), tmp_path / "a/b", context, id)
    assert refusal.value.findings[0].code == code
    assert made.snapshot(tmp_path / "a/b").items() <= made.snapshot(exchange).items()
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["b"]


def test_a_pull_into_the_current_folder_says_how_to_see_it(
    cli, push, front, prefix, tmp_path, monkeypatch
):
    push()
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert "cd " in cli("pull", f"oci://{front.host}/{prefix}", "--plain-http", "-o", ".").err
