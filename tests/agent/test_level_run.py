"""`cartex level run`, with scripted agents in real sandboxes."""

import base64
import http.server
import json
import math
import os
import random
import shlex
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartex.agent.level_run.attempts import open_attempt
from cartex.agent.level_run.benchmark import parse_benchmark
from cartex.agent.level_run.evals import is_evals, parse_evals
from cartex.agent.level_run.example import example_files
from cartex.agent.level_run.results import earned_level, paired_difference
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused
from cartex.core.base.limits import LIMITS
from cartex.core.level.issue import Outcomes
from cartex.system import clock
from cartex.system.folders import state_folder
from support import levels, made
from support.outside import ROOT, acx, program, recent_node, run

EXAMPLE = example_files(random.Random(1))
REFERENCE_CHECK = """
const source = process.env.ACX_REFERENCE + "/src/level/";
const { verifyLevelCredential } = await import(source + "credential.mjs");
const { update, conservative, levelFor } = await import(source + "trueskill.mjs");
const { readFileSync } = await import("node:fs");
const { tasks, romDigest } = JSON.parse(readFileSync("a.evidence/outcomes.json"));
const rating = tasks.reduce((r, t) => update(r, t.difficulty, t.passed), { mu: 25, sigma: 25 / 3 });
const options = { issuerPublicKeyPem: readFileSync("verifier.pub", "utf8"), expectedRomDigest: romDigest };
const { ok } = verifyLevelCredential(JSON.parse(readFileSync("level.json")), options);
console.log(JSON.stringify([ok, levelFor(conservative(rating)).acxLevel]));
"""


@pytest.fixture(autouse=True)
def example(isolated, tmp_path):
    made.write(tmp_path, EXAMPLE)
    made.write(tmp_path, {"a.acx": made.packed(tmp_path / "parcels")})


@pytest.fixture
def level_run(cli):
    program("bwrap")

    def run_it(agent, *more, status=1, benchmark="benchmark.json"):
        words = ["level", "run", "a.acx", "--benchmark", benchmark, "--agent", agent, "--json"]
        return cli(*words, *more, status=status)

    return run_it


def shell(script):
    return shlex.join(["sh", "-c", script])


def task(name, check=None, **more):
    checks = [check or {"type": "equals", "value": "yes"}]
    return {"id": name, "difficulty": 10, "prompt": name, "checks": checks, **more}


def benchmark_of(*tasks):
    return {"schemaVersion": "cartex.benchmark/1", "id": "b", "version": "1", "heldOut": [*tasks]}


def write_benchmark(*tasks):
    Path("benchmark.json").write_text(json.dumps(benchmark_of(*tasks)))


def tries(folder="a.evidence"):
    return list(map(json.loads, Path(folder, "trajectories.jsonl").read_text().splitlines()))


def issue(cli, key="verifier.pem", issuer=levels.ISSUER, status=0):
    outcomes = ["--outcomes", "a.evidence/outcomes.json", "--status", "status.json"]
    signing = ["--issuer", issuer, "-o", "level.json", *(["--key", key] if key else [])]
    cli("level", "issue", "a.acx", *outcomes, *signing, status=status)


def signed_evidence():
    items = json.loads(Path("level.json").read_text())["evidence"]
    return [json.loads(base64.b64decode(item["acx:dsseEnvelope"]["payload"])) for item in items]


def test_an_agent_that_solves_tasks_earns_a_level_that_both_verifiers_accept(cli, level_run):
    cli("keygen", "verifier.pem")
    cli("keygen", "other.pem")
    cli("level", "seal", "benchmark.json", "--to", "verifier.pub", "-o", "sealed")
    assert "Price" not in Path("sealed").read_text()
    refused = level_run("sh agent.sh", "--key", "other.pem", benchmark="sealed").json
    assert refused["findings"][0]["code"] == "not-a-recipient"

    report = level_run("sh agent.sh", "--key", "verifier.pem", benchmark="sealed", status=0).json
    assert (report["passed"], report["passed_without"], report["self_reported"]) == (40, 20, False)
    assert report["difference"] == {"pairs": 60, "estimate": 0.333, "low": 0.198, "high": 0.447}
    issue(cli, key=None, status=1)  # This is the publisher's key.
    issue(cli, issuer="did:web:example.org", status=1)
    issue(cli)
    trusting = ["--issuer", "verifier.pub", "--status", "status.json", "--json"]
    assert cli("level", "verify", "a.acx", "level.json", *trusting).json["level"] == report["level"]

    lines = Path("a.evidence/trajectories.jsonl").read_bytes().splitlines()
    assert [item["trajectory"] for item in signed_evidence()] == list(map(digest_of, lines[::2]))
    expected = {"sandbox": "bubblewrap", "network": False, "sealed": True, "attempt": 1}
    assert expected.items() <= signed_evidence()[0]["conditions"].items()
    acx("src/level/credential.mjs")  # Without the reference, the rest is skipped.
    answer = run(recent_node(), "--input-type=module", "-e", REFERENCE_CHECK).stdout
    assert json.loads(answer) == [True, report["level"]]


def test_an_agent_that_guesses_earns_none(level_run):
    report = level_run("shuf -i 1-900 -n 1").json
    assert (report["level"], report["tasks"]) == (None, 60)
    assert report["difference"]["low"] < 0 < report["difference"]["high"]
    assert not Path("a.evidence/outcomes.json").exists()


def test_an_agent_that_looks_for_the_answers_finds_them_only_without_a_sandbox(
    cli, level_run, tmp_path
):
    cli("keygen", "verifier.pem")
    places = [tmp_path / "benchmark.json", tmp_path / "verifier.pem", state_folder() / "level-runs"]
    script = f"""
        for place in {shlex.join(map(str, places))} left-behind "$HOME/left-behind"; do
            test -e "$place" && echo "found $place" >&2
        done
        test -n "$CARTEX_KEY" && echo "found the key" >&2
        touch left-behind "$HOME/left-behind"
        read -r question
        grep -s -F -A4 "$question" {shlex.quote(str(places[0]))} | sed -n 's/.*"value": "\\(.*\\)"/\\1/p'
    """
    report = level_run(shell(script), "--tasks", 30).json
    assert (report["passed"], report["level"]) == (0, None)
    assert {one["errors"] for one in tries()} == {""}

    unconfined = ["--public", "--unsafe-no-sandbox", "-o", "unconfined"]
    assert level_run(shell(script), *unconfined, status=0).json["passed"] == 3
    assert tries("unconfined")[-1]["errors"].splitlines() == [f"found {path}" for path in places]


def test_the_agent_sees_its_own_task_and_a_cartridge_that_it_cannot_change(level_run, cartridge):
    Path("a.acx").write_bytes(cartridge)
    write_benchmark(*(task(name, files={f"in/{name}": "x"}) for name in ("one", "two")))
    level_run(
        shell(
            """touch "$CARTEX_CARTRIDGE/new"; ls in; ls "$CARTEX_CARTRIDGE"; ls ~/.claude/skills"""
        )
    )
    for one in tries():
        content = ["knowledge", "memories.json", "skills", "review"] if one["withCartridge"] else []
        assert one["output"].split() == [one["task"], *content]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--share", "."], "could read benchmark.json"),
        (["--agent", "cat benchmark.json"], "could read benchmark.json"),
        (["--share", "parcels", "--key", "parcels/key.pem"], "could read parcels/key.pem"),
        (["--share", "parcels", "-o", "parcels/out"], "could read parcels/out"),
        (["--share", "absent"], "doesn't exist"),
        (["--env", "CARTEX_KEY"], "the verifier's key"),
        (["--env", "NOT_SET_ANYWHERE"], "that is set"),
        (["--agent", "no-such-agent"], "no executable"),
        (["--agent", "./agent.sh"], "no executable"),
        (["--agent", "'open"], "Can't read the agent's command"),
        (["--agent", ""], "is empty"),
    ],
)
def test_a_bad_set_up_is_refused_before_it_costs_the_attempt(level_run, options, message):
    assert message in level_run("sh agent.sh", *options, status=2).err
    assert not (state_folder() / "level-runs").exists()


def test_a_missing_or_broken_sandbox_is_refused(level_run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "There is no sandbox" in level_run("/bin/sh agent.sh", status=2).err
    Path("bwrap").write_text("#!/bin/sh\necho No permission >&2; exit 1\n")
    Path("bwrap").chmod(0o755)
    assert "No permission" in level_run("/bin/sh agent.sh", status=2).err


def test_the_credential_says_that_there_was_no_sandbox(cli, level_run):
    level_run("sh agent.sh", "--unsafe-no-sandbox", status=0)
    cli("keygen", "verifier.pem")
    issue(cli)
    conditions = [item["conditions"] for item in signed_evidence()]
    assert {(one["sandbox"], one["network"]) for one in conditions} == {("none", True)}


@pytest.mark.parametrize(("options", "passed"), [([], 0), (["--network"], 1)])
def test_the_network_is_off_unless_asked_for(level_run, options, passed):
    Path("answer").write_text("yes")
    write_benchmark(task("one"))
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        agent = f"{program('curl')} -s http://127.0.0.1:{server.server_port}/answer"
        try:
            assert level_run(agent, *options).json["passed"] == passed
        finally:
            server.shutdown()


@pytest.mark.parametrize("options", [[], ["--unsafe-no-sandbox"]])
def test_a_crash_a_timeout_and_too_much_output_fail_the_task(level_run, options):
    contains = {"type": "contains_phrase", "phrase": "yes"}
    write_benchmark(*(task(name, contains) for name in ("crash", "hang", "flood", "child")))
    script = """test -d "$CARTEX_CARTRIDGE/skills" || exit; echo yes
        case $(cat) in crash) exit 3;; hang) sleep 60;; flood) yes;; child) sleep 60 & esac"""
    report = level_run(shell(script), "--timeout", 2, *options).json
    assert report["failures"] == {"exited with 3": 1, "timed out": 1, "printed too much": 1}


def test_each_kind_of_check_can_pass_and_fail(level_run):
    cases = {
        "equals": ("value", "a 42", "42"),
        "contains_phrase": ("phrase", "42", "43"),
        "not_contains": ("phrase", "43", "42"),
        "contains_pattern": ("pattern", r"\d\d", r"^\d"),
        "not_contains_pattern": ("pattern", r"^\d", r"\d\d"),
        "script": ("script", "grep -q 42 && test ! -e made", "exit 1"),
    }
    write_benchmark(
        *(
            task(f"{result} {kind}", {"type": kind, key: value})
            for kind, (key, *values) in cases.items()
            for result, value in zip(("pass", "fail"), values, strict=True)
        )
    )
    level_run(shell("touch made; echo a 42"))
    assert {one["task"] for one in tries() if "failure" not in one} == {f"pass {k}" for k in cases}


def test_a_variable_reaches_the_agent_and_stays_out_of_the_records(level_run, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "a-secret-value")
    write_benchmark(task("one"))
    level_run(shell("echo $MODEL_KEY"), "--env", "MODEL_KEY")
    assert tries()[0]["output"] == "[redacted]\n"


def test_a_killed_run_resumes_and_never_tries_a_task_twice(cli, tmp_path):
    """The agent logs each try, and kills the runner that this test started during the third."""
    write_benchmark(*map(task, ("one", "two", "three")))
    log = shlex.quote(str(tmp_path / "log"))
    script = f"""echo "$(cat) $(ls "$CARTEX_CARTRIDGE")" >> {log}
        if [ "$(wc -l < {log})" -eq 3 ]; then kill -9 $PPID; fi; echo yes"""
    words = ["level", "run", "a.acx", "--benchmark", "benchmark.json", "--agent", shell(script)]
    words += ["--unsafe-no-sandbox", "--json"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "generator"), "TMPDIR": str(tmp_path)}
    killed = subprocess.run([sys.executable, "-m", "cartex", *words], env=environment, timeout=120)
    assert killed.returncode == -signal.SIGKILL

    report = cli(*words, status=1).json
    assert (report["passed"], report["failures"]) == (2, {"interrupted": 1})
    assert (report["difference"]["pairs"], report["difference"]["estimate"]) == (2, 0)
    assert cli(*words, status=1).json == report
    assert cli(*words, "-o", "elsewhere", status=1).json["failures"] == report["failures"]
    logged = Path("log").read_text().splitlines()
    assert len(logged) == len(set(logged)) == 6


def test_another_attempt_must_wait_for_the_cooldown(level_run, monkeypatch):
    def refusal(*arguments):
        return level_run(*arguments).json["findings"][0]["message"]

    write_benchmark(task("one"))
    rom_digest = level_run("echo no").json["rom_digest"]
    assert "a different agent" in refusal("echo yes")
    assert "--new-attempt is allowed from" in refusal("echo yes", "--new-attempt")
    write_benchmark(task("one"), task("two"))
    assert "a different benchmark" in refusal("echo no")
    with open_attempt(rom_digest, "b", {}, start_new=False):
        assert "Another process" in refusal("echo no")
    later = clock.now() + timedelta(days=7, seconds=1)
    monkeypatch.setattr(clock, "now", lambda: later)
    for _ in range(2):  # The second time, it resumes.
        assert level_run("echo yes", "--new-attempt", "-o", "second").json["passed"] == 2
    assert len(list(state_folder().glob("level-runs/*/attempt-*"))) == 2


@pytest.mark.parametrize(
    ("passes_every", "reason"),
    [(1, "Every task passed"), (10, "too low"), (1000, "No task passed")],
)
def test_a_rating_that_is_unbounded_or_at_the_bottom_earns_no_level(passes_every, reason):
    tasks = [
        {"task": f"t{n}", "difficulty": 3, "passed": n % passes_every == 0} for n in range(1, 200)
    ]
    earned = earned_level(Outcomes.read(levels.outcomes(digest_of(b"")) | {"tasks": tasks}))
    assert earned.level is None
    assert reason in earned.reasons[-1]


@pytest.mark.parametrize("pairs", [10, 30, 60])
@pytest.mark.parametrize(("gain", "loss"), [(0.05, 0.05), (0.3, 0.02), (0.2, 0.4), (0.8, 0.1)])
def test_the_interval_holds_the_true_difference_about_95_times_in_100(pairs, gain, loss):
    coverage = 0
    for helped in range(pairs + 1):
        for harmed in range(pairs - helped + 1):
            interval = paired_difference(helped, harmed, pairs)
            if interval.low <= gain - loss <= interval.high:
                ways = math.comb(pairs, helped) * math.comb(pairs - helped, harmed)
                same = pairs - helped - harmed
                coverage += ways * gain**helped * loss**harmed * (1 - gain - loss) ** same
    assert coverage > 0.93
    assert pairs < 60 or coverage < 0.99


def test_a_skills_own_evals_are_self_reported_and_hidden_from_the_agent(cli, level_run, tmp_path):
    assertions = [
        {"text": "It reads the input.", "type": "contains_phrase", "phrase": "the input"},
        {"type": "contains_pattern", "pattern": "tariff"},
        {"type": "not_contains", "phrase": "evals"},
        {"type": "script", "script": "exit 1"},
        "It is polite.",
    ]
    evals = [
        {"id": 1, "prompt": "Go.", "files": ["evals/in.txt"], "assertions": assertions},
        {"id": 2, "prompt": "Go.", "expectations": ["It is brief."]},
    ]
    files = {"evals/evals.json": json.dumps({"evals": evals}), "evals/in.txt": "the input"}
    Path("a.acx").write_bytes(made.packed(made.write(tmp_path / "parcels", files)))
    agent, path = shell("cat evals/in.txt; ls ~/.agents/skills/*; :"), "parcels/evals/evals.json"
    report = level_run(agent, "-o", "out", benchmark=path, status=0).json
    expected = {"self_reported": True, "level": None, "skipped": ["2"], "unchecked": 2, "passed": 1}
    assert (expected | {"passed_without": 0}).items() <= report.items()
    assert not Path("out/outcomes.json").exists()
    text = cli("level", "run", "a.acx", "--benchmark", path, "--agent", agent).out
    assert "self-reported, so it earns no level" in text
    assert "2 assertions" in text


def test_each_layout_of_evals_gives_the_same_task():
    case = {"question": "Go.", "expectations": [{"type": "equals", "value": "1"}]}
    for document in (case, [case], {"evals": [case]}, {"cases": [case]}):
        assert is_evals(document)
        assert [one.prompt for one in parse_evals(document, Path()).tasks] == ["Go."]


def test_a_shared_folder_can_be_read_and_not_changed(level_run, tmp_path):
    folder = shlex.quote(str(made.write(tmp_path / "tools", {"answer": "yes"})))
    write_benchmark(task("one"))
    agent = shell(f"echo no > {folder}/answer; cat {folder}/answer")
    assert level_run(agent, "--share", "tools").json["passed"] == 1
    assert Path("tools/answer").read_text() == "yes"


@pytest.mark.parametrize("path", ["../benchmark.json", "link", "absent"])
def test_an_eval_takes_files_only_from_its_skill(path, tmp_path):
    Path("parcels/link").symlink_to(tmp_path / "benchmark.json")
    case = {"prompt": "Go.", "files": [path], "assertions": [{"type": "equals", "value": "1"}]}
    with pytest.raises(Refused, match=path):
        parse_evals([case], tmp_path / "parcels")


@pytest.mark.parametrize(
    ("tasks", "code"),
    [
        ([task("one"), task("one")], "id-duplicate"),
        ([task("one"), task("two", prompt="one")], "benchmark-invalid"),
        ([task("one", files={"../up": ""})], "path-unsafe"),
        ([task("one", files={"a": "", "a/b": ""})], "name-collision"),
        ([None] * (LIMITS.benchmark_tasks + 1), "limit-exceeded"),
    ],
)
def test_a_bad_benchmark_is_refused(tasks, code):
    with pytest.raises(Refused) as refusal:
        parse_benchmark(benchmark_of(*tasks))
    assert refusal.value.findings[0].code == code


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_benchmark_saved_on_windows_has_the_same_digests(cli, encoding):
    cli("keygen", "v.pem")
    Path("saved.json").write_text(EXAMPLE["benchmark.json"].decode(), encoding, newline="\r\n")
    sealed = cli("level", "seal", "saved.json", "--to", "v.pub", "-o", "sealed", "--json").json
    assert (
        sealed["digest"] == parse_benchmark(json.loads(EXAMPLE["benchmark.json"])).identity().digest
    )


WORDS = st.sampled_from(["type", "equals", "value", "pattern", "contains_pattern", "(", "a/..", ""])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 60) | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.sampled_from(["id", "difficulty", "prompt", "files", "checks", "assertions"]), JSON)
def test_any_value_in_a_task_is_read_faithfully_or_refused(key, value):
    changed = task("one") | {key: value}
    with suppress(Refused):
        assert parse_benchmark(benchmark_of(changed)).to_json()["heldOut"][0][key] == value
    evals = {"evals": [{"assertions": task("one")["checks"]} | changed]}
    assert is_evals(evals)
    with suppress(Refused):
        assert parse_evals(evals, Path("parcels")).tasks[0].prompt == changed["prompt"]


@given(st.permutations([task(f"t{n}") for n in range(8)]))
@settings(max_examples=20)
def test_the_draw_depends_on_the_rom_and_not_on_the_files_order(tasks):
    shuffled = parse_benchmark(benchmark_of(*tasks))
    ordered = parse_benchmark(benchmark_of(*sorted(tasks, key=lambda one: one["id"])))
    assert shuffled.draw("rom") == ordered.draw("rom") != ordered.draw("another rom")
    assert shuffled.identity().held_out_slice_digest == ordered.identity().held_out_slice_digest
