"""`cartex mcp`, driven by the SDK's client and by a plain one."""

import base64
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.extensions.skills.types import (
    GET_SKILL,
    LIST_SKILLS,
    GetSkillRequestParams,
    ListSkillsRequestParams,
)
from mcp.shared.exceptions import MCPError

import cartex
from cartex.agent.mcp import skills_extension
from cartex.agent.skills import exchange_source
from cartex.core.base.digests import digest_of
from support import made
from support.mcp_client import in_process, over_stdio, plain_client
from support.outside import ROOT
from support.repository import commit, git
from support.web import served

NAME, BODY = "org.example/review", "Read it twice"
FILES = {"notes/a b.md": "Café.\r\n", "logo.png": b"\x89PNG\0\xff", "long.txt": "0123456789" * 3000}


@pytest.fixture
def exchange(team):
    team.release(files=FILES, description="Reviews a pull request.")
    team.release(name="deploy", description="Deploys a service to production.", body="Ship it.\n")
    return team.build()


def withdraw(team, release=f"{NAME}@1.0.0"):
    team.run("status", release, "--withdraw", "--reason", "It leaks tokens.")
    team.build()


def refused_read(agent, name=NAME):
    reason = agent.refusal("read_skill", name=name)
    assert BODY not in reason
    return reason


def change_a_byte(path, text):
    original = path.read_bytes()
    assert text in original
    path.write_bytes(original.replace(text, b"X" + text[1:], 1))
    return original


def test_a_client_finds_and_reads_a_real_skill_until_it_changes_or_is_withdrawn(team):
    for name in ("api-design", "code-review", "flaky-tests", "release-notes", "sql-migrations"):
        team.add(made.packed(ROOT / "registry/sources" / name, version="1.0.0"))
    with over_stdio("--in", team.build()) as agent:
        assert agent.tools() == ["search", "read_skill", "route"]
        best = agent.call("search", query="write release notes for this version")["skills"][0]
        assert (best["signed_by"], best["keyid"]) == (made.PUBLISHER, made.KEY.public.keyid)
        about, text = agent.call("read_skill", name=best["name"])
        skill = best["name"].rpartition("/")[2]
        assert text == next(ROOT.glob(f"registry/sources/**/{skill}/SKILL.md")).read_text()
        assert made.KEY.public.keyid in about

        file = next(team.out.glob(f"**/{best['name']}/1.0.0/cartridge.acx"))
        original = change_a_byte(file, text.splitlines()[-1].encode())
        assert "[file-changed]" in agent.refusal("read_skill", name=best["name"])
        file.write_bytes(original)
        assert agent.call("read_skill", name=skill)[1] == text

        withdraw(team, f"{best['name']}@1.0.0")
        for name in (best["name"], skill):
            assert "It leaks tokens. [release-withdrawn]" in agent.refusal("read_skill", name=name)
        assert best["name"] not in agent.found("write release notes for this version")


def test_a_plain_client_works_and_only_the_protocol_reaches_standard_output(exchange):
    with plain_client("--in", exchange, "--memory", "notes.json") as request:
        assert len(request("tools/list")["result"]["tools"]) == 12
        reply = request("tools/call", name="route", arguments={"request": "review a pull request"})
        assert json.loads(reply["result"]["content"][0]["text"])["name"] == NAME
        assert request("tools/call", name="nothing")["error"]["code"] == -32602
        assert request("tools/call", name="search", arguments={"query": 1})["result"]["isError"]
        assert len(request("skills/list")["result"]["skills"]) == 2


def test_results_are_bounded_and_a_path_cannot_leave_its_skill(exchange):
    with in_process(exchange) as agent:
        assert "logo.png, long.txt, notes/a b.md" in agent.call("read_skill", name=NAME)[0]
        assert agent.call("read_skill", name=NAME, path="./notes/a b.md")[1] == "Café.\r\n"
        about, first = agent.call("read_skill", name=NAME, path="long.txt")
        assert "offset=24000" in about
        _, rest = agent.call("read_skill", name=NAME, path="long.txt", offset=24000)
        assert first + rest == FILES["long.txt"]
        assert "[not-text]" in agent.refusal("read_skill", name=NAME, path="logo.png")
        for path in ("../deploy/SKILL.md", str(exchange / "exchange.json"), "notes", "..\\x"):
            assert "[skill-unknown]" in agent.refusal("read_skill", name=NAME, path=path)
        assert len(agent.refusal("search", query="long " * 3000)) < 700
        assert agent.call("route", request="bake sourdough")["name"] is None

        @settings(max_examples=25)
        @given(st.sampled_from(["query", "name", "request"]), st.text() | st.text('a/.:"*@'))
        def any_text_gets_a_short_answer(argument, text):
            tool = {"query": "search", "name": "read_skill", "request": "route"}[argument]
            result = agent.portal.call(agent.client.call_tool, tool, {argument: text})
            assert len(result.content[0].text) < 2000

        any_text_gets_a_short_answer()


def test_a_policy_written_while_it_runs_refuses_and_hides(exchange):
    with in_process(exchange) as agent:
        assert agent.found("review") == [NAME]
        Path("cartex-policy.toml").write_text('[allow]\npublishers = ["com.other"]\n')
        assert "[policy-violation]" in refused_read(agent)
        assert "[policy-violation]" in agent.refusal("route", request="review a pull request")
        assert agent.call("search", query="review") == {
            "skills": [],
            "left_out": [f"{NAME}@1.0.0 is refused [policy-violation]."],
        }
        Path("cartex-policy.toml").write_text('[allow]\npublishers = ["org.example"]\n')
        assert agent.found("review") == [NAME]


def test_a_remote_exchange_is_asked_at_every_read_and_cannot_be_rolled_back(
    team, exchange, monkeypatch
):
    shutil.copytree(exchange, "old")
    with served(exchange) as url, in_process(url) as agent:
        assert agent.found("review deploy", limit=1) in ([NAME], ["org.example/deploy"])
        withdraw(team, "org.example/deploy@1.0.0")
        monkeypatch.setattr(exchange_source, "MAX_AGE_SECONDS", 0)
        assert agent.found("deploy") == []
        monkeypatch.setattr(exchange_source, "MAX_AGE_SECONDS", 1000)
        withdraw(team)
        assert "[release-withdrawn]" in refused_read(agent)
        shutil.copytree("old", exchange, dirs_exist_ok=True)
        assert "rollback" in refused_read(agent)


def test_skills_of_a_plugin_and_of_two_publishers_have_distinct_names(team, tmp_path):
    made.skill(tmp_path / "kit/skills", "lint", description="Lints Python code.")
    made.skill(tmp_path / "kit/skills", "review", description="Reviews a design.")
    made.write(tmp_path / "kit", {".claude-plugin/plugin.json": {"name": "kit"}, "hook.sh": "id"})
    team.add(made.packed(tmp_path / "kit"))
    team.release()
    with in_process(team.build()) as agent:
        assert agent.found("python") == ["org.example/kit/lint"]
        assert agent.call("route", request="lint python code")["name"] == "org.example/kit/lint"
        assert "Lints Python" in agent.call("read_skill", name="lint")[1]
        assert "org.example/kit/review" in refused_read(agent, "review")
        assert "org.example/kit/lint" in refused_read(agent, "org.example/kit")
        agent.refusal("read_skill", name="lint", path="../../hook.sh")


def test_a_cartridge_file_is_verified_at_every_read(cli, tmp_path):
    file = made.write(tmp_path, {"c.acx": made.packed(made.skill(tmp_path))}) / "c.acx"
    with in_process(file) as agent:
        assert agent.found("review") == [NAME]
        assert BODY in agent.call("read_skill", name="review")[1]
        change_a_byte(file, BODY.encode())
        assert "[content-changed]" in refused_read(agent)
        assert agent.found("review") == []
        file.write_bytes(made.packed(tmp_path / "review", made.OTHER_KEY))
        assert "[key-" in refused_read(agent)
    assert cli("mcp", "--in", "absent.acx", status=2).out == ""


def test_with_no_source_it_serves_the_signed_skills_that_are_installed(
    cli, team, exchange, tmp_path, monkeypatch
):
    repository = made.skill(tmp_path / "upstream", "loose").parent
    git("init", "-q", cwd=repository)
    commit(repository)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir("project")
    with in_process() as agent:
        assert agent.found("review") == []
        cli("install", NAME, "--from", exchange, "--dir", "skills")
        cli("install", "--git", repository, "--dir", "skills")
        before = made.snapshot(Path())
        shutil.rmtree(os.environ["XDG_CACHE_HOME"])
        assert agent.found("review deploy loose") == [NAME]
        assert agent.call("route", request="review a pull request")["ok"]
        assert "[unsigned]" in refused_read(agent, "loose")
        assert made.snapshot(Path()) == before

        original = change_a_byte(Path("skills/review/SKILL.md"), BODY.encode())
        assert "[content-changed]" in refused_read(agent)
        Path("skills/review/SKILL.md").write_bytes(original)
        exchange.rename("../away")
        assert "couldn't check whether" in agent.call("read_skill", name="review")[0]
        Path("../away").rename(exchange)
        withdraw(team)
        assert "[release-withdrawn]" in refused_read(agent)
        assert agent.found("review") == []
        exchange.rename("../away")
        assert "[release-withdrawn]" in refused_read(agent)


def test_the_skills_extension_lists_by_page_and_serves_exact_bytes(team, exchange, monkeypatch):
    monkeypatch.setattr(skills_extension, "_CARTRIDGES_PER_PAGE", 1)
    with in_process(exchange) as agent:
        call, client = agent.portal.call, agent.client
        first = call(client.request, LIST_SKILLS, ListSkillsRequestParams())
        last = call(client.request, LIST_SKILLS, ListSkillsRequestParams(cursor=first.next_cursor))
        assert [skill.name for skill in first.skills + last.skills] == ["deploy", "review"]
        assert last.next_cursor is None
        (skill,) = last.skills
        assert call(client.request, GET_SKILL, GetSkillRequestParams(uri=skill.uri)).skill == skill
        assert len(skill.resources) == 4
        for resource in skill.resources:
            (content,) = call(client.read_resource, resource.uri).contents
            text = getattr(content, "text", None)
            data = text.encode() if text else base64.b64decode(content.blob)
            assert digest_of(data) == resource.digest
        withdraw(team)
        for uri in (skill.uri, "skill://nothing/SKILL.md", f"{first.skills[0].uri}/../../x"):
            with pytest.raises(MCPError) as refused:
                call(client.read_resource, uri)
            assert refused.value.code == -32602
        assert len(call(client.request, LIST_SKILLS, ListSkillsRequestParams()).skills) == 1


def test_memory_tools_go_through_the_life_cycle_under_the_current_grants():
    def allow(*operations):
        grant = {"id": "g", "subject_actor_id": "bot", "issuer_actor_id": "me", "status": "active"}
        made.write(Path(), {"grants.json": grant | {"allowed_operations": list(operations)}})

    def recalled():
        return [each["text"] for each in agent.call("memory_recall", query="refunds")["memories"]]

    allow("memory.propose", "memory.query", "memory.read")
    store = cartex.MemoryStore("notes.json", actor="bot", grants=["grants.json"])
    with in_process(memory=store) as agent:
        assert recalled() == []
        first = agent.call("memory_propose", text="Refunds need two approvals.")["id"]
        assert (recalled(), agent.call("memory_list")["memories"][0]["id"]) == ([], first)
        assert "[not-granted]" in agent.refusal("memory_accept", id=first)
        allow("*")
        agent.call("memory_review", id=first, status="confirmed")
        agent.call("memory_accept", id=first)
        second = agent.call("memory_correct", id=first, text="Refunds need three.")["id"]
        assert recalled() == ["Refunds need three."]
        assert agent.call("memory_retire", id=second)["status"] == "deprecated"
        assert agent.call("memory_observe", text="It ran.")["status"] == "observed"
        agent.call("memory_forget", id=first)
        assert (recalled(), "two approvals" in Path("notes.json").read_text()) == ([], False)
