"""For each reader, its seeds and what must hold of any input. Only a `CartexError` may be raised."""

import gzip
import json
import re
import sqlite3
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import yaml

import cartex
from cartex import CartexError, SearchIndex
from cartex.author.conform import ParsedSkill, _conforming_frontmatter
from cartex.core.artifacts.capsule.bundling import bundle_content
from cartex.core.artifacts.cartridge.frontmatter import departures, read_skill_text
from cartex.core.artifacts.plan.artifact import wrap
from cartex.core.artifacts.plan.ctl import check_formula
from cartex.core.artifacts.plan.formula import parse_formula
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.findings import Unreachable
from cartex.core.base.limits import Limits
from cartex.core.exchange.merkle import ROOT_FILE, Entry, build_tree
from cartex.core.exchange.root import RootDocument
from cartex.core.oacs.records import find_records
from cartex.core.parsing import jsontext, yamltext
from cartex.core.parsing.text import decode
from cartex.core.review.inspect import inspect
from cartex.core.review.lint import lint
from cartex.core.search import layout
from cartex.core.search.documents import Document
from cartex.core.search.indexing import write_index
from cartex.core.trust.policy import TrustPolicy
from cartex.oci.archive import read_file, unpack, write_archive
from cartex.oci.archive_index import find_in_bucket
from cartex.system.context import device_context
from fuzz import mutations, project_files
from support import made

LIMITS = Limits(search_budget=300)
CONTEXT = device_context(now=made.WHEN, limits=LIMITS)

PLAN = b"""\
plan: deploy
deadline_ms: 900
inputs: [target]
properties: {safe: "AG (node.drop.executing -> node.ask.completed)"}
nodes:
  - &ask {id: ask, action: approve, authorizes: yes, timeout_ms: 100, outputs: [ticket]}
  - id: drop
    action: delete
    after: ask
    locks: [db, disk]
    params: {why: $ticket.text, note: "caf\\u00e9"}
    retries: 2
  - <<: *ask
    id: copy
    locks: [disk, db]
    resources: [files]
    retries: unbounded
"""
FORMULAS = [
    "AG (node.drop.executing -> node.ask.completed)",
    'E[!lock.db.held U node."copy".failed] || AF plan.completed && EX true',
    "A[node.ask.pending U EG node.drop.skipped] -> AX EF plan.failed",
]
QUERIES = [
    "migrati",
    "mirgation tag:db",
    '"roll back" kind:skill',
    "plan each migration then roll back safely",
    "миграция 数据库 C++ Straße node.js",
]
TEXTS = [
    ("Database migrations", "Plan each migration, then roll back safely."),
    ("Релиз", "Проверить миграции. 备份数据库。 Plan a migration."),
    ("Compilers", "**Modern** C++ and node.js on the Straße roll back."),
]


@dataclass(frozen=True)
class Target:
    seeds: Callable[[], list[bytes]]
    check: Callable[[bytes], None]
    mutate: Callable = mutations.in_text

    def read(self, data):
        with suppress(CartexError):
            self.check(data)


def _printable(value):
    """Whatever is reported must be text that can be written out."""
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()


def _examine(data):
    """Whether it is reported intact. None of these calls may raise, even a `CartexError`."""
    try:
        inspection = inspect(data, CONTEXT)
        _printable([inspection.to_json(), [section.rows for section in inspection.sections()]])
        if inspection.contents or inspection.integrity in ("intact", "unsigned"):
            _printable(lint(data, CONTEXT).to_json())
    except CartexError as problem:
        raise AssertionError("A report was due.") from problem
    if inspection.contents:
        artifact = read_artifact(data)
        artifact.comparable(), artifact.diagram()
    return inspection.integrity == "intact"


@cache
def cartridge_seeds():
    with tempfile.TemporaryDirectory() as folder:
        odd = made.write(
            Path(folder, "odd"),
            {"skill.md": "---\r\nName: Odd\r\nhooks: {a: b}\r\n---\r\nHi", "é b.txt": "x"},
        )
        return [made.cartridge(Path(folder)), made.packed(odd)]


def _inflated(data, size):
    data = data.encode() if isinstance(data, str) else data or b""
    if len(data) != size:
        with suppress(zlib.error):
            return zlib.decompress(data, -15)
        return zlib.decompress(data)
    return data


def signed_rows(data):
    """What another reader finds in the ROM. It shares no code with the verifier."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(data[:18] + b"\1\1" + data[20:])
        run = database.execute
        tables = {name.lower() for (name,) in run("SELECT name FROM sqlite_master")}
        files = run("SELECT name, data, sz FROM sqlar WHERE name GLOB 'rom/*'")
        rows = {name: _inflated(stored, size) for name, stored, size in files}
        listed = "'cartridge:' || key IN (SELECT source_ref FROM objects WHERE zone = 'rom')"
        rows |= dict(run(f"SELECT key, value FROM cartridge WHERE {listed}"))
        for table, query in (
            ("memory", "SELECT id, payload FROM memory WHERE zone = 'rom'"),
            ("capabilities", "SELECT id, json FROM capabilities"),
        ):
            if table in tables:
                rows |= {(table, name): json.loads(text) for name, text in run(query)}
        return rows


def check_cartridge(data):
    if _examine(data):
        assert signed_rows(data) in map(signed_rows, cartridge_seeds())


@cache
def _documents():
    memories = [made.memory("m1", "Ship on Monday."), made.memory("m2", "Ask first.", depth=3)]
    export = [made.capsule(*memories), *memories]
    bundle, _ = bundle_content(list(find_records(export, None)), made.WHEN)
    plan = wrap(yamltext.parse(PLAN.decode()).value)
    drafts = [made.workflow(), made.graph(), plan, made.card("notes") | bundle]
    return drafts, [made.signed(draft) for draft in drafts], export


def json_seeds():
    drafts, signed, export = _documents()
    return [*signed, *(json.dumps(d).encode() for d in (*drafts, export)), made.trust_registry()]


def _body(data):
    return {key: value for key, value in json.loads(decode(data)).items() if key != "integrity"}


def check_json(data):
    with suppress(CartexError):
        TrustPolicy.parse(data)
    with suppress(CartexError):
        for report in cartex.inspect_records(data, now=made.WHEN):
            _printable(report.to_json())
    if _examine(data):
        assert _body(data) in map(_body, _documents()[1])


def yaml_seeds():
    return [PLAN, PLAN.decode().encode("utf-16"), yaml.dump(made.workflow()).encode()]


def check_yaml(data):
    _printable(cartex.check_plan(data, limits=LIMITS).to_json())
    assert not _examine(data)


def frontmatter_seeds():
    rich = (
        "\ufeff---\r\nName: x\r\ndescription: Use when: asked\r\n  and more\r\nlicense: >\r\n  MIT\r\n"
        'allowed-tools: [Read, "Bash(ls)"]\r\nmetadata:\r\n  a: &a {b: 1}\r\n  c: *a\r\n...\r\nBody'
    )
    return [made.skill_text("review").encode(), rich.encode(), rich.encode("utf-16-le")]


def check_frontmatter(data):
    text = read_skill_text(data)
    assert (text.head + text.body).encode(text.encoding) == data
    if departures(text, "review"):
        head = _conforming_frontmatter(ParsedSkill(SimpleNamespace(), text, "review"))
        try:
            assert not departures(read_skill_text((head + text.body).encode()), "review")
        except CartexError as problem:
            raise AssertionError("What pack would store can't be read.") from problem


@cache
def _plan():
    return cartex.load_plan(PLAN)


def check_formula_text(data):
    formula = parse_formula(data.decode(errors="surrogateescape"), _plan())
    reduced, full = (check_formula(_plan(), formula, 300, reduce=r).verdict for r in (True, False))
    assert reduced == full or "unknown" in (reduced, full)


@cache
def _index_files():
    """The files of an index in the order written, in which each names only earlier ones."""
    files = {}
    documents = [
        Document.of({"id": title, "title": title, "text": text, "kind": "skill", "tags": ["db"]})
        for title, text in TEXTS
    ]
    write_index(documents, files.__setitem__)
    return files


def search(files, query):
    def fetch(names):
        if not files.keys() >= set(names):
            raise Unreachable("There is no such file.")
        return map(files.get, names)

    for hit in SearchIndex(list(files)[-1], fetch).search(query):
        _printable(hit.to_json())


def check_query(data):
    try:
        search(_index_files(), data.decode(errors="surrogateescape"))
    except CartexError as problem:
        raise AssertionError("A sound index answers any query.") from problem


def shard_seeds():
    """One JSON list of an index's files, in which `@2` stands for the name of the third."""
    text = b"[%s]" % b",".join(_index_files().values())
    for number, name in enumerate(_index_files()):
        text = text.replace(name.encode(), b"@%d" % number)
    return [text]


def linked(contents):
    files, names = {}, {}
    for number, content in enumerate(contents if isinstance(contents, list) else []):
        file = re.sub(rb"@\d+", lambda m: names.get(m[0], b""), jsontext.compact(content))
        files[layout.file_name(file)] = file
        names[b"@%d" % number] = layout.file_name(file).encode()
    return files


def check_shard(data):
    files = linked(jsontext.parse(data))
    for query in QUERIES if files else ():
        with suppress(CartexError):
            search(files, query)


EXCHANGE = {"index.html": "<p>Hello</p>", "data/é.json": "{}", "a/" + "long" * 40: "", "b": "x"}


def signed_root(top):
    root = {
        "schemaVersion": "cartex.exchange/1",
        "id": "team",
        "name": "Team",
        "sequence": 1,
        "issuedAt": "2026-06-01T00:00:00Z",
        "keys": {"root": made.KEY.public.pem},
        "manifest": top,
        "catalog": top,
        "search": "0" * 32,
    }
    return jsontext.compact(RootDocument(root).signed(made.KEY, made.PUBLISHER, made.WHEN))


def exchange_files(texts):
    """A signed Exchange that holds these files, in the order of its archive."""
    files = {path: text.encode() for path, text in texts.items()}
    top, nodes = build_tree({path: Entry.of(data) for path, data in files.items()})
    return {ROOT_FILE: signed_root(top), **dict(reversed(nodes.items())), **files}


def archive_of(files):
    write_archive(files.items(), target := BytesIO())
    return target.getvalue()


def oci_seeds():
    """A tar.gz; a tar, which gets compressed; and a list of paths, which gets signed and packed."""
    packed = archive_of(exchange_files(EXCHANGE))
    return [packed, gzip.decompress(packed), json.dumps(list(EXCHANGE)).encode()]


def check_oci(data):
    texts = EXCHANGE
    if data.startswith(b"["):
        texts = {path[:9000]: "x" for path in jsontext.parse(data) if isinstance(path, str)}
        # Folders get no entries here: a deep path would take long to write, and proves nothing.
        data = _bare_tar(exchange_files(texts))
    packed = data if data.startswith(b"\x1f\x8b") else gzip.compress(data, 1)
    with suppress(CartexError):  # A client also reads parts of an archive by themselves.
        find_in_bucket(packed, ROOT_FILE)
    with suppress(CartexError):
        assert len(read_file(packed, ROOT_FILE, 9000)) <= 9000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "inner")
        try:
            unpack(BytesIO(packed), folder, CONTEXT, lambda root: None)
        finally:
            assert set(Path(name).iterdir()) <= {folder}
        found = {path: content for path, (content, _) in made.snapshot(folder).items()}
    expected = exchange_files(texts)
    assert _body(found.pop(ROOT_FILE)) == _body(expected.pop(ROOT_FILE))
    assert found == expected


def _bare_tar(files):
    with tarfile.open(fileobj=(target := BytesIO()), mode="w") as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(content)
            archive.addfile(entry, BytesIO(content))
    return target.getvalue()


TARGETS = {
    "cartridge": Target(cartridge_seeds, check_cartridge, mutations.in_cartridge),
    "json": Target(json_seeds, check_json, mutations.in_json),
    "yaml": Target(yaml_seeds, check_yaml, mutations.in_yaml),
    "frontmatter": Target(frontmatter_seeds, check_frontmatter),
    "formula": Target(lambda: [text.encode() for text in FORMULAS], check_formula_text),
    "query": Target(lambda: [text.encode() for text in QUERIES], check_query),
    "shard": Target(shard_seeds, check_shard, mutations.in_json),
    "oci": Target(oci_seeds, check_oci, mutations.in_archive),
    "policy": Target(lambda: [project_files.POLICY], project_files.check_policy),
    "facts": Target(lambda: [*map(str.encode, project_files.SCRIPTS)], project_files.check_facts),
    "lock": Target(project_files.lock_seeds, project_files.check_lock, mutations.in_json),
    "plugin": Target(project_files.plugin_seeds, project_files.check_plugin, mutations.in_json),
    "servers": Target(project_files.servers_seeds, project_files.check_servers, mutations.in_json),
    "signature": Target(
        project_files.signature_seeds, project_files.check_signature, mutations.in_json
    ),
    "journal": Target(project_files.journal_seeds, project_files.check_journal),
    "memory": Target(project_files.memory_seeds, project_files.check_memory, mutations.in_json),
}
