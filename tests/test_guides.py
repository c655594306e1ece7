"""The guides' `sh` blocks work, run in order, a page at a time."""

import os
import re
import sys
from pathlib import Path

import pytest

from support.outside import ROOT, program, run

GUIDES = [ROOT / "README.md", *sorted((ROOT / "site/docs/guides").glob("*.md"))]
# `bash -e` ignores a command that starts with `!`, so this stands in for it. Exit 2 is no refusal.
PRELUDE = 'refused() { local status=0; "$@" || status=$?; test "$status" = 1; }\n'


def script_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)
    return re.sub(r"(?m)^! ", "refused ", "".join(blocks))


def bash(script, status=0):
    return run("bash", "-e", "-x", "-o", "pipefail", "-c", PRELUDE + script, status=status)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_runs_as_written(page, monkeypatch):
    script = script_of(page)
    assert "cartex " in script
    assert "|| true" not in script
    for name in set(re.findall(r"(?m)^ *(cartex|acs|age) ", script)):
        monkeypatch.setenv("PATH", str(Path(program(name)).parent), prepend=os.pathsep)
    if "cartex level run" in script:
        program("bwrap")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "generator"))
    for name in ("CARTEX_KEY", "CI"):  # A reader starts with no key, and gets one made.
        monkeypatch.delenv(name, raising=False)
    bash(script)


@pytest.mark.parametrize(("exit_status", "expected"), [(0, 1), (1, 0), (2, 1)])
def test_an_expected_refusal_must_be_one(exit_status, expected, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```sh\n! sh -c 'exit {exit_status}'\ntrue\n```\n")
    bash(script_of(page), status=expected)
