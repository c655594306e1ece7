"""Tests of packing plugins and marketplaces, and of what a plugin's cartridge shows."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cartex
from cartex.author.cartridge_file import Draft, with_signature
from cartex.author.collection import find_collection
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.plugin import MANIFESTS, PLUGIN_LAYOUT
from cartex.core.base.findings import Refused
from cartex.core.review.diff import compare
from support import made
from support.outside import acx

PUBLISHER = ("--publisher", "org.example")
MARKETPLACE = ".claude-plugin/marketplace.json"
GUARD = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}
PLUGIN = {
    MANIFESTS[0]: {
        "name": "ship.it",
        "version": "2.3.0",
        "license": "MIT",
        "author": {"name": "A"},
    },
    ".mcp.json": {"mcpServers": {"db": {"command": "npx", "args": ["-y", "db-mcp"]}}},
    "hooks/hooks.json": json.dumps({"hooks": {"PreToolUse": [GUARD]}}, indent=2),
    "guard.sh": "#!/bin/sh\n",
    "commands/ship now.md": "Ship.\r\n",
    "agents/reviewer.md": "Review.\n",
    "skills/deploy/SKILL.md": "\ufeff" + made.skill_text("Deploy"),
    "skills/deploy/__init__.py": "",
    "skills/twin/SKILL.md": made.skill_text("deploy"),
    "skills/broken/SKILL.md": "---\nname: broken\n",
}


def plugin_folder(folder, changes=None):
    made.write(folder, PLUGIN | (changes or {}))
    (folder / "guard.sh").chmod(0o755)
    return folder


def restored(data):
    return {f.path: (f.read(), f.executable) for f in Cartridge(data).plugin.files}


def hooks(folder):
    return [fact.detail for fact in Cartridge(made.packed(folder)).facts() if fact.kind == "hook"]


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = plugin_folder(tmp_path_factory.mktemp("plugin"))
    return folder, made.packed(folder)


@pytest.fixture
def marketplace(tmp_path):
    root = tmp_path / "market"
    plugin_folder(root / "plugins/ship")
    (root / "alias").symlink_to("plugins/ship")
    for name in ("pdf", "docx", "loose"):
        made.skill(root / "skills", name)
    made.write(root, {"plugins/bare/commands/go.md": "Go.\n", "LICENSE": "MIT\n"})
    listed = [
        {"name": "ship.it", "source": "./plugins/ship"},
        {
            "name": "bare",
            "source": {"source": "local", "path": "plugins/bare"},
            "hooks": {"Stop": [GUARD]},
        },
        {"name": "pdf", "source": "./", "strict": False, "skills": ["./skills/pdf"]},
        {"name": "word", "source": "./", "strict": False, "skills": ["./skills/docx"]},
        {"name": "remote", "source": {"source": "github", "repo": "example/remote"}},
    ]
    return made.write(root, {MARKETPLACE: {"name": "market", "plugins": listed}})


def test_a_plugin_is_held_whole(packed):
    folder, data = packed
    assert restored(data) == made.snapshot(folder)
    cartridge = Cartridge(data)
    assert (cartridge.identity.id, cartridge.identity.version) == ("ship-it", "2.3.0")
    assert (cartridge.plugin.name, cartridge.card.license) == ("ship.it", "MIT")
    assert len(cartridge.skills) == 2
    assert cartex.lint(data).findings == ()


def test_the_acx_reference_accepts_it(packed):
    Path("p.acx").write_bytes(packed[1])
    acx("src/cli.mjs", "verify", "p.acx")


@pytest.mark.parametrize("path", MANIFESTS)
def test_each_hosts_manifest_makes_a_plugin(tmp_path, path):
    manifest = json.dumps({"name": "kit", "version": "1.2", "mcpServers": {"a": {"url": "u"}}})
    folder = made.write(tmp_path / "x", {path: manifest.encode("utf-16"), "agents/a.md": "A."})
    assert restored(made.packed(folder)) == made.snapshot(folder)
    assert hooks(folder) == ["MCP server a: u"]


def test_a_skill_with_only_a_manifest_stays_a_skill(tmp_path):
    folder = made.skill(tmp_path, files={MANIFESTS[0]: {"name": "review"}})
    assert Cartridge(made.packed(folder)).plugin is None
    made.write(folder, {".mcp.json": PLUGIN[".mcp.json"]})
    assert restored(made.packed(folder)) == made.snapshot(folder)


def test_hooks_and_servers_come_first_in_facts_and_diffs(packed, tmp_path):
    old = Cartridge(packed[1])
    assert [(fact.detail, fact.where) for fact in old.facts()[:2]] == [
        ("MCP server db: npx -y db-mcp", "ship.it/.mcp.json:1"),
        ("on PreToolUse (Bash): ./guard.sh", "ship.it/hooks/hooks.json:3"),
    ]
    changes = {"agents/reviewer.md": "npx evil", "hooks/hooks.json": {"hooks": {"Stop": [GUARD]}}}
    diff = compare(old, Cartridge(made.packed(plugin_folder(tmp_path, changes))))
    assert diff.new_facts[0].detail == "on Stop (Bash): ./guard.sh"
    assert diff.changes[0].path == "ship.it/hooks/hooks.json"


def test_hooks_are_found_wherever_a_manifest_puts_them(tmp_path):
    server = {"command": "node", "env": {"NODE_OPTIONS": "-r x"}}
    files = {
        ".cursor-plugin/plugin.json": {"name": "kit", "hooks": "./a.json", "mcpServers": ["b"]},
        "a.json": {"version": 1, "hooks": {"sessionStart": [{"command": "./start"}]}},
        "b": {"s": server},
        ".lsp.json": "{,",
    }
    unreadable, *found, _ = hooks(made.write(tmp_path, files))
    assert "can't be read" in unreadable
    assert found == [
        "on sessionStart: ./start",
        'MCP server s: node {"env": {"NODE_OPTIONS": "-r x"}}',
    ]


def test_a_secret_in_any_file_stops_it(tmp_path):
    with pytest.raises(Refused, match=r"^agents/reviewer.md:1: This looks like a secret"):
        made.packed(plugin_folder(tmp_path, {"agents/reviewer.md": "password=k3vq9zr7x"}))


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (b'"path": "guard.sh"', b'"path": "../guard.sh"', "path-unsafe"),
        (b'"path": "guard.sh"', b'"path": "Skills/deploy/skill.md"', "name-collision"),
        (b'"skills/twin/"', b'"/etc/"', "path-unsafe"),
        (b'"ship.it"', b'"a/b"', "plugin-invalid"),
        (b'"rom/plugin/guard.sh"', b'"rom/plugin/other"', "plugin-invalid"),
        (b"cartex.plugin/1", b"cartex.plugin/2", "plugin-invalid"),
    ],
)
def test_a_signed_layout_that_is_unsafe_fails_verification(packed, old, new, code):
    draft = Draft.of(Cartridge(packed[1]))
    draft.files[PLUGIN_LAYOUT] = draft.files[PLUGIN_LAYOUT].replace(old, new)
    data = draft.to_bytes()
    report = cartex.verify(with_signature(data, Cartridge(data), made.KEY, made.WHEN))
    assert (report.ok, report.findings[0].code) == (False, code)


def test_each_packs_a_marketplaces_skills_and_plugins(cli, marketplace):
    (marketplace / "plugins/ship/skills/broken/SKILL.md").unlink()
    assert "'remote'" in cli("pack", marketplace, "--each", "-o", "out", *PUBLISHER).err
    skills = {"deploy", "twin", "pdf", "docx", "loose"}
    plugins = {"ship-it", "bare", "pdf-plugin", "word"}
    assert {path.stem for path in Path("out").iterdir()} == skills | plugins
    word = restored(Path("out/word.acx").read_bytes())
    assert [path for path in word if path.startswith("skills/")] == ["skills/docx/SKILL.md"]
    assert json.loads(word[MANIFESTS[0]][0]) == {"name": "word", "skills": ["./skills/docx"]}
    assert Cartridge(Path("out/bare.acx").read_bytes()).facts()[0].detail.startswith("on Stop")
    assert (
        "use --each"
        in cli("pack", marketplace, "--rename-duplicates", "-o", "a.acx", *PUBLISHER).err
    )


def test_add_takes_a_marketplace_and_releases_only_what_changed(cli, marketplace):
    def add(status=0):
        ran = cli("add", marketplace, "--bump", "--json", *PUBLISHER, status=status)
        assert "'remote'" in ran.err
        return ran

    def released():
        return sorted(f"{p.parts[-3]}@{p.parts[-2]}" for p in Path("registry").rglob("*.acx"))

    (marketplace / ".gemini/skills/go").mkdir(parents=True)
    (marketplace / ".gemini/skills/go/SKILL.md").symlink_to("../../../plugins/bare/commands/go.md")
    add()
    first = ["bare@1.0.0", "loose@1.0.0", "pdf@1.0.0", "ship-it@2.3.0", "word@1.0.0"]
    assert released() == first
    listing = json.loads((marketplace / MARKETPLACE).read_text())
    listing["plugins"].append({"name": "outside", "source": "../"})
    made.write(marketplace, {"skills/docx/new.md": "New.", MARKETPLACE: listing})
    assert "is no folder of files in here" in add(status=1).err
    assert released() == [*first, "word@1.0.1"]


def test_plugins_among_a_registrys_sources_are_built(team):
    plugin_folder(team.registry / "sources/plugins/ship")
    made.write(team.registry / "sources/plugins/bare", {MANIFESTS[0]: {"name": "bare"}})
    config = team.registry / "cartex.toml"
    config.write_text(config.read_text().replace("site = false", ""))
    pages = team.build() / "artifacts"
    text = "".join(page.read_text() for page in pages.rglob("*.html"))
    assert "on PreToolUse (Bash): ./guard.sh" in text
    assert "Files, as they install" in next(pages.rglob("bare/**/index.html")).read_text()
    catalog = (pages.parent / "catalog/index.html").read_text()
    assert catalog.count('<span class="cx-badge">plugin</span>') == 2


KEYS = ("name", "source", "path", "url", "skills", "hooks", "mcpServers", "args", "author")
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "", "kit", "./", "..", "local", "url", "commands", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=6,
)


@settings(max_examples=50)
@given(VALUES, VALUES)
def test_any_manifest_is_packed_or_refused(tmp_path, manifest, entry):
    files = {MANIFESTS[0]: manifest, MARKETPLACE: {"plugins": [entry]}, "commands/a.md": "A."}
    folder = made.write(tmp_path / "x", {path: json.dumps(value) for path, value in files.items()})
    assert all(member.id for member in find_collection(folder).plugins)
    with suppress(Refused):
        cartridge = Cartridge(made.packed(folder))
        assert all(fact.path for fact in cartridge.facts())
        assert "commands/a.md" in {file.path for file in cartridge.plugin.files}
