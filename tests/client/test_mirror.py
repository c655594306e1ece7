import itertools
import shutil

import pytest

from support import made, processes
from support.web import Reply


@pytest.fixture
def copy(cli, team, web, tmp_path):
    for number in range(40):
        made.skill(team.registry / "sources", f"skill-{number}")
    team.build()
    cli("mirror", web.url, "copy")
    assert made.snapshot(tmp_path / "copy") == made.snapshot(team.out)
    return tmp_path / "copy"


def test_only_what_changed_is_fetched(cli, team, web, copy):
    before = made.snapshot(copy)
    team.release()
    team.run("status", "org.example/skill-1@1.0.0", "--takedown", "--reason", "It held a secret.")
    after = made.snapshot(team.build())
    web.seen.clear()
    cli("mirror", web.url, copy)
    changed = [f"/{path}" for path in after if after[path] != before.get(path)]
    assert sorted(request.path for request in web.seen) == sorted(changed)
    assert sum(path.endswith(".acx") for path in changed) == 1
    assert made.snapshot(copy) == after
    web.seen.clear()
    assert (cli("mirror", web.url, copy, "--json").json["fetched"], len(web.seen)) == (0, 1)
    web.answer = None
    cli("verify", copy)
    cli("install", "org.example/review", "--from", copy, "--dir", "skills")


def test_a_break_is_resumed(cli, team, web, copy):
    shutil.rmtree(copy)
    serve, numbers, served = web.answer, itertools.count(), set()
    web.answer = lambda r: served.add(r.path) or serve(r) if next(numbers) < 60 else Reply(403)
    cli("mirror", web.url, copy, status=2)
    web.answer = serve
    web.seen.clear()
    cli("mirror", web.url, copy)
    assert served & {request.path for request in web.seen} == {"/exchange.json"}
    assert made.snapshot(copy) == made.snapshot(team.out)


@pytest.mark.parametrize(
    ("is_first", "mishap"), [(True, "killed"), (False, "killed"), (False, "disk full")]
)
def test_a_stopped_mirror_is_finished_by_the_next(cli, team, tmp_path, is_first, mishap):
    team.release()
    old = shutil.copytree(team.build(), tmp_path / "old")
    team.release("1.1.0")
    expected = made.snapshot(team.build())
    for step in itertools.count():
        out = tmp_path / f"{step}/copy"
        out.mkdir(parents=True) if is_first else shutil.copytree(old, out)
        status = processes.finish(
            processes.start("mirror", team.out, out, prepare=processes.MISHAPS[mishap](step))
        )
        if mishap == "disk full":
            assert made.snapshot(out) in (made.snapshot(old), expected), step
        cli("mirror", team.out, out)
        assert (made.snapshot(out), list(out.parent.iterdir())) == (expected, [out]), step
        if status == 0:
            break
    assert step > 10


def test_damage_is_repaired_and_a_users_files_are_left_alone(cli, team, web, copy, tmp_path):
    first, second, *_ = sorted(copy.rglob("*.acx"))
    first.unlink()
    second.write_bytes(second.read_bytes()[::-1])
    made.write(tmp_path, {"copy/CNAME": "Mine.", "full/notes": "Mine."})
    assert cli("mirror", web.url, copy, "--json").json["fetched"] == 1
    assert cli("mirror", web.url, copy, "--json", "--repair").json["fetched"] == 1
    assert made.snapshot(copy) == made.snapshot(team.out) | {"CNAME": (b"Mine.", False)}
    assert "output-exists" in cli("mirror", web.url, "full", status=1).err


def test_mirrors_at_once_take_turns(team, tmp_path):
    team.release()
    expected = made.snapshot(team.build())
    running = [processes.start("mirror", team.out, "copy") for _ in range(3)]
    assert list(map(processes.finish, running)) == [0] * 3
    assert made.snapshot(tmp_path / "copy") == expected


def test_a_refused_mirror_leaves_no_folder(cli, team, tmp_path):
    team.release()
    before = made.snapshot(team.build())
    assert "inside" in cli("mirror", team.out, team.out / "copy", status=2).err
    cli("mirror", "nowhere", "copy", status=2)
    assert not [*tmp_path.rglob("copy")]
    assert made.snapshot(team.out) == before
