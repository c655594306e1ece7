"""The files of a project or a registry read the same however they were saved, up to their limits."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartex import CartexError, Refused
from cartex.agent.level_run.benchmark import parse_benchmark, read_document
from cartex.agent.memory import files as memory_files
from cartex.agent.plan_run.journal_file import JournalFile
from cartex.agent.plan_run.settings import read_server_settings
from cartex.author.collection import find_collection
from cartex.client.install.lock_file.lock_location import read_lock
from cartex.client.sources.device import Device
from cartex.core.base.findings import refuse_errors
from cartex.core.base.limits import LIMITS
from cartex.registry.takedowns import TAKEDOWNS_FILE, TakedownsFile
from cartex.registry.upstreams.listing import Upstream, read_upstreams, record_upstream
from cartex.system.certificates import parse_roots
from cartex.system.files import read_as
from cartex.system.folders import config_folder
from cartex.system.policies import read_policy
from cartex.system.signed_folder import require_signed_folder
from fuzz import mutations, project_files
from fuzz.project_files import DIGEST, KEYID, LOCK
from released.more_history import BENCHMARK
from support import made, plugins
from support.model_signing import Holder

UPSTREAM = '[upstreams.{}]\nurl = "https://example.org/café"\n'
HISTORY = {
    "exchanges": [{"anchor": LOCK["cartridges"][0]["exchange"], "keyids": [KEYID]}],
    "publishers": {"org.example": {KEYID: None}},
}
PIN = {"artifactType": "agent", "publisherId": "org.example", "id": "a", "version": "1.0.0"}
TAKEDOWNS = {"entries": [{"artifact": PIN | {"digest": DIGEST}, "parts": [DIGEST]}]}


def plugins_in(folder):
    collection = find_collection(Path(folder))
    found = [member.folder for member in collection.plugins]
    refuse_errors([*collection.findings, *(item for each in found for item in each.findings)])
    return [(each.name, each.manifest) for each in found]


def signed_folder():
    root = Holder("Root", ca=True)
    folder = Holder("Signer", root).sign(made.skill(Path("signed")))
    return folder / "skill.oms.sig", lambda _: require_signed_folder(folder, parse_roots(root.pem))


def journal():
    JournalFile.create(Path("journal"), {"plan": "café"})
    with JournalFile.for_writing(Path("journal")) as file:
        file.append({"step": "a", "event": "intent"})
    return file.path, lambda path: JournalFile(path).records


def written(path, content, read):
    return made.write(Path(path).parent, {Path(path).name: content}) / Path(path).name, read


INPUTS = {
    "policy": lambda: written("policy.toml", project_files.POLICY, read_policy),
    "upstreams": lambda: written(
        "cartex-upstreams.toml", UPSTREAM.format("a"), lambda path: read_upstreams(path.parent)
    ),
    "plugin": lambda: (
        plugins.folder(Path("ship")) / ".claude-plugin/plugin.json",
        lambda _: plugins_in("ship"),
    ),
    "marketplace": lambda: written(
        made.skill(Path("market/skills")).parents[1] / ".claude-plugin/marketplace.json",
        {"plugins": [{"name": "all", "source": "./", "description": "Café"}]},
        lambda _: plugins_in("market"),
    ),
    "signature": signed_folder,
    "servers": lambda: written(
        "mcp.json", project_files.SERVERS, lambda path: read_server_settings(path).servers
    ),
    "journal": journal,
    "memory": lambda: written("notes.json", project_files.memory_seeds()[0], memory_files.load),
    "history": lambda: written(
        config_folder() / "history.json", HISTORY, lambda _: Device.load().trust.exchanges
    ),
    "takedowns": lambda: written(
        TAKEDOWNS_FILE, TAKEDOWNS, lambda path: read_as(TakedownsFile, path)
    ),
    "benchmark": lambda: written(
        "benchmark.json", BENCHMARK, lambda path: parse_benchmark(read_document(path, None)[0])
    ),
    "lock": lambda: written("cartex.lock", LOCK, lambda path: read_lock(path).all_entries),
}
"""Each writes a sound file, and returns its path and a function that reads it."""


@pytest.mark.parametrize("name", INPUTS)
def test_encodings_and_line_ends_make_no_difference(name):
    path, read = INPUTS[name]()
    text, expected = path.read_text("utf-8"), read(path)
    assert expected
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be"):
        path.write_text(text.replace("\n", "\n \n") + "\n", encoding, newline="\r\n")
        assert read(path) == expected


@pytest.mark.parametrize("name", INPUTS)
def test_a_file_past_its_limit_is_refused_by_that_name(name):
    path, read = INPUTS[name]()
    limit = f"{name}_bytes" if name in ("policy", "journal") else "document_bytes"
    os.truncate(path, getattr(LIMITS, limit) + 1)
    with pytest.raises(Refused, match=limit):
        read(path)


@pytest.mark.parametrize("name", INPUTS)
def test_a_damaged_file_is_read_or_refused_and_left_as_it_is(name):
    path, read = INPUTS[name]()
    sound = path.read_bytes()

    @settings(max_examples=25)
    @given(st.randoms(use_true_random=True))
    def check(chance):
        damaged = mutations.in_json(sound, chance, lambda part: part[::-1])
        damaged = damaged or mutations.in_text(sound, chance, None) or sound[:-9]
        path.write_bytes(damaged)
        try:
            read(path)
        except CartexError as problem:
            str(problem).encode()
        assert path.read_bytes() == damaged

    check()


@pytest.mark.parametrize(
    ("name", "limit", "content"),
    [
        ("upstreams", "upstreams", lambda names: "".join(map(UPSTREAM.format, names))),
        ("servers", "plan_servers", lambda names: {"mcpServers": {name: {} for name in names}}),
        ("marketplace", "marketplace_plugins", lambda names: {"plugins": names}),
        ("benchmark", "benchmark_tasks", lambda names: {"heldOut": names}),
    ],
)
def test_a_list_past_its_limit_is_refused_by_that_name(name, limit, content):
    path, read = INPUTS[name]()
    written(path, content([f"n{number}" for number in range(getattr(LIMITS, limit) + 1)]), read)
    with pytest.raises(Refused, match=f"{limit} = "):
        read(path)


def test_an_upstream_can_be_added_to_an_empty_list(tmp_path):
    (tmp_path / "cartex-upstreams.toml").write_bytes(b"\xef\xbb\xbf\r\n")
    record_upstream(tmp_path, "first", upstream := Upstream(url="https://example.org/a"))
    assert read_upstreams(tmp_path) == {"first": upstream}


def test_a_variable_is_expanded_in_each_hosts_spelling(monkeypatch):
    server = {"command": "${A}", "args": ["${env:A}", "${B:-b}", "${env:-c}"]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"bank": server}}))
    monkeypatch.setenv("A", "a")
    assert read_server_settings(Path("mcp.json")).servers["bank"].args == ["a", "b", "c"]
    monkeypatch.setenv("A", "")
    with pytest.raises(CartexError, match="A, which is empty"):
        read_server_settings(Path("mcp.json"))


def test_a_damaged_history_says_what_deleting_it_would_lose(cli):
    made.write(config_folder(), {"history.json": ""})
    assert "revocations are lost" in cli("source", "list", status=1).err
