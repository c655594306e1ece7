"""The project's files agree with its code."""

import ast
import re
import runpy

from support.outside import ROOT

SOURCES = sorted((ROOT / "generator").rglob("*.py"))


def test_the_schemas_are_those_of_the_models():
    expected = runpy.run_path(str(ROOT / "tools/write_schemas.py"))["schemas"]()
    assert {path.name: path.read_bytes() for path in (ROOT / "schemas").iterdir()} == expected, (
        "run make generated"
    )


def test_the_command_reference_is_the_commands_own_help():
    tool = runpy.run_path(str(ROOT / "tools/write_commands.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "run make generated"
    assert not re.search(r"\|  +\|$|\| +\(default|x[<>]=", tool["page"](), re.M)


def test_the_readme_links_every_page_of_the_manual():
    pages = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("site/docs/[!_]*/*.md")}
    assert pages - set(re.findall(r"\((\S+?\.md)", (ROOT / "README.md").read_text())) == set()


def test_the_manual_lists_exactly_the_finding_codes_in_use():
    used = set()
    for call in (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text()))):
        match call:
            case ast.Call(func=function, args=[ast.Constant(value=str(code)), _, *_]):
                if re.search(r"\b(error|warning|info|_refuse)\)?$", ast.unparse(function)):
                    used |= set(re.findall(r"^[a-z0-9-]+$", code))
    listed = re.findall(
        r"^\| `([a-z0-9-]+)` \|", (ROOT / "site/docs/reference/findings.md").read_text(), re.M
    )
    assert sorted(listed) == sorted(used)


def test_the_conformance_page_names_tests_that_exist():
    named = set(
        re.findall(r"`(test_\w+)`", (ROOT / "site/docs/reference/conformance.md").read_text())
    )
    texts = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert len(named) > 30
    assert named - set(re.findall(r"def (test_\w+)", texts)) == set()


def test_the_core_never_reads_the_clock():
    texts = {
        path.name: path.read_text() for path in SOURCES if "core" in path.relative_to(ROOT).parts
    }
    assert len(texts) > 20
    assert [
        name for name, text in texts.items() if re.search(r"\.(now|utcnow|today)\(", text)
    ] == []


def test_lock_files_hold_no_download_address():
    assert '"resolved"' not in (ROOT / "wasm/package-lock.json").read_text()
