"""The project's files agree with its code."""

import ast
import graphlib
import pkgutil
import re
import runpy
from collections import Counter
from importlib import import_module

import grimp
import pytest

from cartex.moved import MOVED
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
    paths = [*SOURCES, ROOT / "wasm/bridge.py"]
    for call in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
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


def clock_reads(source):
    """The places in `source` that name a method which reads the clock, called or not.

    import-linter keeps `time` and the like out of the core. It can't forbid `datetime`, which the
    core needs to compare times, so this looks for that module's own ways to read the clock.
    """
    tree = ast.parse(source)
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return [
        ast.unparse(node)
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and node.attr in ("now", "utcnow", "today")
        and (node in called or ast.unparse(node.value).endswith(("datetime", "date")))
    ]


@pytest.mark.parametrize(
    "source", ["datetime.now(UTC)", "date.today()", "field(default_factory=datetime.utcnow)"]
)
def test_a_read_of_the_clock_is_recognised(source):
    assert len(clock_reads(source)) == 1


def test_the_core_never_reads_the_clock():
    modules = sorted((ROOT / "generator/cartex/core").rglob("*.py"))
    assert len(modules) > 100
    reads = {str(path): clock_reads(path.read_text()) for path in modules}
    assert {path: found for path, found in reads.items() if found} == {}


def test_no_modules_import_each_other_in_a_cycle():
    """Imports inside functions, and those made only for type checking, count too."""
    graph = grimp.build_graph("cartex", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(SOURCES)


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for path in SOURCES
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, times in names.items() if times > 1] == []


@pytest.mark.parametrize("old", MOVED)
def test_an_old_import_path_gives_the_same_objects_as_the_new_one(old):
    before, after = (pkgutil.resolve_name(f"cartex.{path}") for path in (old, MOVED[old]))
    if hasattr(after, "__path__"):
        modules = [module.name for module in pkgutil.iter_modules(after.__path__)]
        assert any(
            import_module(f"{before.__name__}.{name}") is import_module(f"{after.__name__}.{name}")
            for name in modules
        )
    elif before is not after:
        public = {name: value for name, value in vars(after).items() if name[0] != "_"}
        assert public.items() <= vars(before).items()


def test_a_path_that_never_existed_is_not_importable():
    with pytest.raises(ModuleNotFoundError, match=r"cartex\.core\.plan\.nothing"):
        import_module("cartex.core.plan.nothing")


def test_lock_files_hold_no_download_address():
    assert '"resolved"' not in (ROOT / "wasm/package-lock.json").read_text()


@pytest.mark.parametrize(
    "init", [path for path in SOURCES if path.name == "__init__.py"], ids=lambda p: p.parent.name
)
def test_a_package_declares_what_it_offers(init):
    name = ".".join(init.parent.relative_to(ROOT / "generator").parts)
    package = import_module(name)
    modules = {module.name for module in pkgutil.iter_modules(package.__path__)}
    assert all(offered in modules or hasattr(package, offered) for offered in package.__all__)
    if name != "cartex":  # The top package offers the library's names, and not its modules.
        assert modules <= set(package.__all__)
