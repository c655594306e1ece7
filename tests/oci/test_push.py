import itertools
import json
import shutil
import threading

import pytest

from cartex.core.base.findings import UsageError
from cartex.oci.reference import Reference
from cartex.system import http
from support import made, processes
from support.oci import free_port, tags_of
from support.outside import run
from support.web import Reply

REVIEW = "cartridges/org.example/review"


def state(host, prefix):
    return tags_of(host, [prefix, f"{prefix}/{REVIEW}"])


def test_latest_moves_last_and_a_second_push_uploads_nothing(push, front):
    first = push("--json").lines
    assert [r.path for r in front.seen if r.is_write][-1].endswith("/manifests/latest")
    front.seen.clear()
    assert push("--json").lines == [line | {"action": "unchanged"} for line in first]
    assert not any(request.is_write for request in front.seen)


def test_a_version_never_moves_and_an_exchange_never_goes_back(push, team, front, tmp_path):
    old = shutil.copytree(team.out, tmp_path / "old")
    team.build()
    push()
    shutil.rmtree(team.registry / "cartridges")
    team.release(body="Other bytes.")
    team.release(name="added")
    team.build()
    front.seen.clear()
    assert "coordinate-taken" in push(status=1).err
    shutil.rmtree(team.out)
    old.rename(team.out)
    assert "exchange-rollback" in push(status=1).err
    assert not any(request.is_write for request in front.seen)


def test_a_plus_in_a_version(cli, push, team, front, prefix, tmp_path):
    data = team.release("2.0.0+build.5")
    team.build()
    assert f"{REVIEW}:2.0.0_build.5" in push().out
    cli("pull", f"oci://{front.host}/{prefix}/{REVIEW}:2.0.0_build.5", "-o", "got", "--plain-http")
    assert (tmp_path / "got/review-2.0.0+build.5.acx").read_bytes() == data


def test_without_a_key_it_pushes_all_but_the_bundles(push, monkeypatch, oci_host, prefix):
    monkeypatch.delenv("CARTEX_KEY")
    assert "cosign" in push().err
    assert sum(".ref-" in tag for _, tag in state(oci_host, prefix)) == 2


def test_a_damaged_exchange_is_not_pushed(push, exchange, front):
    (exchange / "data/index.json").write_text("x")
    assert "file-changed" in push(status=1).err
    assert front.seen == []


def test_a_dead_port_is_unreachable(cli, exchange):
    target = f"oci://127.0.0.1:{free_port()}/x"
    assert "Can't reach" in cli("push", exchange, target, "--plain-http", status=2).err


def test_a_push_killed_at_each_step_converges(cli, push, exchange, front, oci_host, prefix):
    push()
    expected, steps = state(oci_host, prefix), sum(r.method == "PUT" for r in front.seen)
    assert steps > 15
    for step, arrives in itertools.product(range(steps), (False, True)):
        name, numbers, started = (
            f"{prefix}-{step}-{int(arrives)}",
            itertools.count(),
            threading.Event(),
        )
        target = (f"oci://{front.host}/{name}", "--plain-http")

        def meddle(request, forward, step=step, arrives=arrives, numbers=numbers, started=started):
            if request.method != "PUT" or next(numbers) != step:
                return forward(request)
            if arrives:
                forward(request)
            started.wait()
            return started.process.kill()

        front.meddle = meddle
        started.process = processes.start("push", exchange, *target)
        started.set()
        assert processes.finish(started.process) == -9
        front.seen.clear()
        settled = cli("reconcile", "--json").lines
        assert {line["state"] for line in settled} == {"COMMITTED" if arrives else "FAILED"}
        assert not any(request.is_write for request in front.seen)
        cli("push", exchange, f"oci://{oci_host}/{name}", "--plain-http")
        assert state(oci_host, name) == expected, (step, arrives)


@pytest.mark.parametrize("place", ["/blobs/uploads/", "/manifests/1.0.0", "/manifests/latest"])
def test_a_lost_reply_is_never_guessed_at(cli, push, front, place, monkeypatch):
    def meddle(request, forward):
        reply = forward(request)
        return None if request.method == "PUT" and place in request.path else reply

    monkeypatch.setattr(http.time, "sleep", lambda seconds: None)
    front.meddle = meddle
    push(status=2)
    front.meddle = lambda request, forward: forward(request)
    assert "COMMITTED" in push().err
    assert cli("reconcile", "--json").lines == []


def test_one_lost_reply_to_an_upload_is_survived(push, front):
    lost = set()

    def meddle(request, forward):
        reply = forward(request)
        if "digest" in request.query and request.path not in lost and len(lost) < 2:
            return lost.add(request.path)
        return reply

    front.meddle = meddle
    push()
    assert len(lost) == 2


def test_a_refusal_is_recorded_as_failed(cli, push, front):
    front.meddle = lambda request, forward: Reply(400) if request.is_write else forward(request)
    push(status=1)
    assert cli("reconcile", "--json").lines == []


def test_two_pushes_at_once_lose_no_referrer(exchange, front, oci_host, prefix):
    """The worst order: one reads the index, the other does its whole push, then the first writes."""
    target, held, resume = f"{prefix}/{REVIEW}", threading.Event(), threading.Event()

    def meddle(request, forward):
        if request.is_write and b'"manifests"' in request.body and not held.is_set():
            held.set()
            resume.wait()
        return forward(request)

    def push(host, key):
        arguments = (exchange, f"oci://{host}/{prefix}", "--plain-http", "--key", f"{key}.pem")
        return processes.start("push", *arguments, prepare=processes.apart(key))

    front.meddle = meddle
    slow = push(front.host, "key")
    assert held.wait(60)
    assert processes.finish(push(oci_host, "other")) == 0
    resume.set()
    assert processes.finish(slow) == 0
    found = json.loads(
        run(
            "oras", "discover", "--plain-http", "--format", "json", f"{oci_host}/{target}:1.0.0"
        ).stdout
    )
    assert len(found.get("referrers") or found["manifests"]) == 3


def test_a_layout_is_only_added_to(cli, team, exchange, tmp_path):
    made.write(tmp_path, {"mine/notes.txt": "Mine."})
    assert "output-exists" in cli("push", exchange, "--layout", "mine", status=1).err
    cli("push", exchange, "--layout", "layout")
    before = made.snapshot(tmp_path / "layout")
    assert "Pushed" not in cli("push", exchange, "--layout", "layout").out
    assert made.snapshot(tmp_path / "layout") == before
    team.run("build", "--out", "older", "--sequence", 1)
    assert "exchange-rollback" in cli("push", "older", "--layout", "layout", status=1).err


@pytest.mark.parametrize("host", ["127.0.0.1:99999", "127.0.0.1:0", "127.0.0.999", "[:::]", "a..b"])
def test_a_host_that_cant_exist_is_a_slip(host):
    with pytest.raises(UsageError):
        Reference.parse(f"oci://{host}/team")


def test_slips_in_the_folders(cli, team, exchange):
    assert "elsewhere" in cli("push", exchange, "--layout", exchange / "stick", status=2).err
    assert "cartex build" in cli("push", team.registry, "--layout", "stick", status=2).err
    cli("verify", exchange)


def test_a_damaged_layout_is_mended(cli, exchange, tmp_path):
    cli("push", exchange, "--layout", "stick")
    whole = made.snapshot(tmp_path / "stick")
    max((tmp_path / "stick/blobs/sha256").iterdir(), key=lambda p: p.stat().st_size).write_text("")
    cli("push", exchange, "--layout", "stick")
    assert made.snapshot(tmp_path / "stick") == whole
    odd = {"annotations": {"org.opencontainers.image.ref.name": ["x"]}}
    made.write(tmp_path, {"stick/index.json": {"manifests": [odd]}})
    cli("push", exchange, "--layout", "stick")


def test_a_refused_push_is_reported_as_json(cli, exchange):
    made.write(exchange, {"stray": "x"})
    assert cli("push", exchange, "--layout", "stick", "--json", status=1).json["ok"] is False
