"""A memory's life, from proposed to forgotten, in a file of its own and in a cartridge."""

import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cartex
from cartex.core.oacs.life_cycle import TRANSITIONS
from support import made
from support.outside import run
from support.repository import git

SECRET_TEXT = "Quokka invoices round half up. " * 300


@pytest.fixture(params=["notes.json", "a.acx"])
def file(request, tmp_path, monkeypatch, cartridge):
    monkeypatch.setenv("CARTEX_SALT", "ab" * 32)
    made.write(tmp_path, {"a.acx": cartridge})
    git("init", "-q")
    git("remote", "add", "origin", "git@example.org:team/shop.git")
    return request.param


in_a_cartridge = pytest.mark.parametrize("file", ["a.acx"], indirect=True)


@pytest.fixture
def memory(cli, file):
    return lambda verb, *more, status=0: cli("memory", verb, file, *more, "--json", status=status)


def recalled(memory, query, *more):
    return [line["content"]["text"] for line in memory("recall", query, *more).lines]


def code(ran):
    return ran.json["findings"][0]["code"]


def grant(operations, **fields):
    record = {"id": "cap_1", "subject_actor_id": "bot", "issuer_actor_id": "me", "status": "active"}
    Path("grants.json").write_text(json.dumps(record | {"allowed_operations": operations} | fields))
    return "--actor", "bot", "--grants", "grants.json"


def test_only_an_accepted_memory_is_recalled_until_it_is_corrected_or_retired(cli, memory, file):
    def found():
        searched = cli("search", "refunds", "--in", file, "--json").lines
        texts = recalled(memory, "refunds")
        assert len(searched) == len(texts)
        return texts

    first = memory("propose", "Refunds need two approvals.").json["id"]
    assert found() == []
    assert code(memory("correct", first, "Too early.", status=1)) == "memory-state"
    memory("accept", first)
    assert found() == ["Refunds need two approvals."]
    second = memory("correct", first, "Refunds need three approvals.").json
    assert (second["supersedes"], found()) == (first, ["Refunds need three approvals."])
    assert code(memory("correct", first, "Again.", status=1)) == "memory-state"
    memory("retire", second["id"])
    assert found() == []
    assert code(memory("accept", second["id"], status=1)) == "memory-state"
    assert code(memory("accept", "mem_0", status=1)) == "memory-unknown"
    assert {"superseded", "deprecated"} <= {line["state"] for line in memory("list").lines}
    assert "three approvals" in cli("memory", "list", file).out


def test_a_trace_passes_every_state(memory):
    trace = memory("observe", "The build took an hour.").json["id"]
    for status in ("candidate", "clarifying", "confirmed"):
        assert memory("review", trace, status).json["lifecycle_status"] == status
    memory("accept", trace)
    guess = memory("propose", "Builds are slow on Mondays.", "--depth", 3).json["id"]
    assert code(memory("accept", guess, status=1)) == "hypothesis-unsupported"
    memory("accept", guess, "--evidence", "ev_1")
    assert memory("retire", trace, "--replaced-by", guess).json["lifecycle_status"] == "superseded"
    assert [(m["id"], m["supersedes"]) for m in memory("export").lines] == [(guess, trace)]


def test_forgetting_erases_the_text_and_the_audit_chain_still_verifies(cli, memory, file):
    from oacs.audit import _verify_ordered_events

    kept, erased = (memory("propose", text).json for text in ("Keep this.", SECRET_TEXT))
    for each in (kept, erased):
        memory("accept", each["id"])
    assert b"Quokka" in Path(file).read_bytes()
    memory("forget", erased["id"])
    for trace in ("Quokka", erased["content_hash"]):
        assert trace.encode() not in Path(file).read_bytes()
    Path("memories.json").write_text(cli("memory", "export", file).out)
    Path("audit.json").write_text(cli("memory", "export", file, "--audit").out)
    cli("capsule", "inspect", "memories.json", "audit.json")
    assert [m["content"]["text"] for m in memory("export").lines] == ["Keep this."]
    events = memory("export", "--audit").lines
    assert [event["operation"] for event in events][-2:] == ["memory.commit", "memory.forget"]
    assert _verify_ordered_events(events)["valid"]
    cli("verify", "a.acx")


def test_acs_has_the_same_transitions_and_imports_an_export(cli, monkeypatch):
    from oacs.memory.lifecycle import ALLOWED_TRANSITIONS

    assert {state: set(after) for state, after in TRANSITIONS.items()} == ALLOWED_TRANSITIONS
    store = cartex.MemoryStore("notes.json")
    store.accept(store.propose("Back up first.").id)
    Path("memories.json").write_text(cli("memory", "export", "notes.json").out)
    monkeypatch.setenv("OACS_DB", str(Path("store/oacs.db").resolve()))
    run("acs", "key", "init", "--json")
    assert (
        "Back up first."
        in run("acs", "memory", "import", "--file", "memories.json", "--json").stdout
    )


def test_an_actor_can_do_only_what_its_grants_allow(memory):
    hidden = memory("propose", "Salaries are due.", "--scope", "ops", "--scope", "pay").json["id"]
    memory("accept", hidden)
    bot = grant(["memory.propose", "memory.query", "memory.read"], scope=["ops"])
    own = memory("propose", "Backups are due.", "--scope", "ops", *bot).json["id"]
    for refused in (
        ("accept", own),
        ("forget", own),
        ("propose", "Elsewhere.", "--scope", "pay"),
        ("propose", "Too deep.", "--scope", "ops", "--depth", 4),
        ("export", "--scope", "ops"),
        ("export", "--audit"),
    ):
        assert code(memory(*refused, *bot, status=1)) == "not-granted"
    memory("accept", own)
    for refused in (("correct", own, "No."), ("retire", own)):
        assert code(memory(*refused, *bot, status=1)) == "not-granted"
    assert recalled(memory, "due", "--scope", "ops", *bot) == ["Backups are due."]
    assert [line["id"] for line in memory("list", "--scope", "ops", *bot).lines] == [own]
    memory("list", "--grants", "grants.json", status=2)


def test_two_processes_that_write_at_once_lose_nothing(file):
    script = (
        "import cartex,sys\nfor n in range(8): cartex.MemoryStore(sys.argv[1]).propose(f'n{n}')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, file]) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    store = cartex.MemoryStore(file)
    assert len(store.memories()) == len(store.audit_log()) == 16


def test_bad_text_is_refused_and_changes_nothing(memory, file):
    memory("propose", "Fine.")
    before = Path(file).read_bytes()
    memory("propose", " ", status=2)
    memory("propose", "\udcff", status=None)
    assert code(memory("propose", "word " * 20_000, status=1)) == "limit-exceeded"
    assert code(memory("propose", "It is OACS_TEST_SECRET_VALUE.", status=1)) == "secret-plain"
    assert Path(file).read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Fine.", "Evil.", "hash-mismatch"),
        ('"candidate","memory_type"', '"active","memory_type"', "hash-mismatch"),
        ("memory.propose", "memory.commit", "audit-chain-broken"),
        ("cartex.memory/1", "other/1", "kind-unknown"),
    ],
)
def test_an_edited_or_foreign_file_is_refused_and_left_alone(cli, old, new, expected):
    cli("memory", "propose", "notes.json", "Fine.")
    edited = Path("notes.json").read_text().replace(old, new)
    Path("notes.json").write_text(edited)
    assert code(cli("memory", "propose", "notes.json", "More.", "--json", status=1)) == expected
    assert Path("notes.json").read_text() == edited


@in_a_cartridge
def test_an_added_memory_can_be_forgotten_and_no_merge_brings_it_back(cli, memory):
    added = memory("add", SECRET_TEXT).json["id"]
    shutil.copy("a.acx", "laptop.acx")
    other = cli("memory", "propose", "laptop.acx", "From the laptop.", "--json").json["id"]
    memory("forget", added)
    cli("memory", "merge", "laptop.acx", "a.acx")
    memory("merge", "laptop.acx")
    assert b"Quokka" not in Path("a.acx").read_bytes() + Path("laptop.acx").read_bytes()
    memory("accept", other)
    assert memory("add", SECRET_TEXT).json["id"] != added
    assert len(recalled(memory, "quokka laptop")) == 2
    assert recalled(memory, "laptop", "--codebase", "git@example.org:team/other.git") == []


@in_a_cartridge
def test_memories_from_another_device_are_not_recalled_until_merged(memory, monkeypatch, tmp_path):
    memory("accept", memory("propose", "Deploy on Fridays.").json["id"])
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "other"))
    assert code(memory("recall", "deploy", status=1)) == "memory-unknown"
    memory("merge", "a.acx")
    assert recalled(memory, "deploy") == ["Deploy on Fridays."]


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.sampled_from(["accept", "correct", "retire", "forget"]), st.integers(0, 9)),
        max_size=10,
    )
)
def test_after_any_steps_the_active_are_recalled_and_the_forgotten_are_gone(steps):
    Path("any.json").unlink(missing_ok=True)
    store = cartex.MemoryStore("any.json")
    texts = {store.propose(text).id: text for text in ("note first", "note second")}
    for number, (verb, choice) in enumerate(steps):
        target = list(texts)[choice % len(texts)]
        with suppress(cartex.Refused):
            if verb == "correct":
                texts[store.correct(target, f"note v{number}").id] = f"note v{number}"
            else:
                getattr(store, verb)(target)
    states = {memory.id: memory.lifecycle_status for memory in store.memories()}
    active = {name for name in states if states[name] == "active"}
    assert {memory.id for memory in store.recall("note", limit=99)} == active
    for name, text in texts.items():
        assert (text in Path("any.json").read_text()) == (states[name] != "forgotten")
