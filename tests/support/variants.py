"""Damaged and ordinary changes to a signed artifact. It shares no code with the verifier.

Each works on any cartridge with a skill, a memory and a capability, or on any signed workflow.
"""

import base64
import hashlib
import json
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from support.made import OTHER_KEY

SKILL = "(SELECT min(name) FROM sqlar WHERE name GLOB '*/SKILL.md')"
IDENTITY_POINT = (
    "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
    "-----END PUBLIC KEY-----\n"
)


def inflate(data, size):
    return data if len(data) == size else zlib.decompress(data, -15)


def deflate(data, window):
    stream = zlib.compressobj(wbits=window)
    return stream.compress(data) + stream.flush()


def sql(script):
    def change(data):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "c.acx")
            path.write_bytes(data)
            with closing(sqlite3.connect(path, isolation_level=None)) as database:
                database.create_function("inflate", 2, inflate)
                database.create_function("deflate", 2, deflate)
                database.create_function(
                    "oid", 1, lambda b: "sha256:" + hashlib.sha256(b).hexdigest()
                )
                script(database) if callable(script) else database.executescript(script)
            return path.read_bytes()

    return change


def envelope_for(statement, key=OTHER_KEY, keyid=None):
    payload = json.dumps(statement).encode()
    signature = key.sign(b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload))
    return {
        "payloadType": "application/vnd.in-toto+json",
        "payload": base64.b64encode(payload).decode(),
        "signatures": [
            {"keyid": keyid or key.public.keyid, "sig": base64.b64encode(signature).decode()}
        ],
    }


def statement_of(envelope):
    return json.loads(base64.b64decode(envelope["payload"]))


def resigned(edit=lambda statement: None, keyid=None):
    """A valid signature by another key, over an edited statement."""

    def script(database):
        statement = statement_of(
            json.loads(database.execute("SELECT envelope FROM signatures").fetchone()[0])
        )
        edit(statement)
        values = (
            json.dumps(envelope_for(statement, keyid=keyid)),
            keyid or OTHER_KEY.public.keyid,
            OTHER_KEY.public.pem,
        )
        database.execute(
            "UPDATE signatures SET envelope = ?, keyid = ?, public_key_pem = ?", values
        )

    return sql(script)


def predicate(**fields):
    return resigned(lambda statement: statement["predicate"].update(fields))


def forged_under_identity_point(database):
    der = base64.b64decode(IDENTITY_POINT.split("\n")[1])
    keyid = "ed25519:" + hashlib.sha256(der).hexdigest()
    envelope = json.loads(database.execute("SELECT envelope FROM signatures").fetchone()[0])
    envelope["signatures"] = [
        {"keyid": keyid, "sig": base64.b64encode(der[-32:] + bytes(32)).decode()}
    ]
    values = (json.dumps(envelope), keyid, IDENTITY_POINT)
    database.execute("UPDATE signatures SET envelope = ?, keyid = ?, public_key_pem = ?", values)


def index_that_lies(data):
    """A look-up by name finds another row than a scan does."""
    compact = sql("PRAGMA page_size = 4096; VACUUM")(data)  # The index then fits in one page.
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(compact)
        (size,) = database.execute("PRAGMA page_size").fetchone()
        (page,) = database.execute(
            "SELECT rootpage FROM sqlite_master WHERE name LIKE '%index_sqlar%'"
        ).fetchone()
    at = compact.index(b"package-spec", (page - 1) * size)
    return compact[:at] + b"package-spex" + compact[at + 12 :]


def add_file(name, mode=0o100644, size=4):
    return sql(f"INSERT INTO sqlar VALUES ('{name}', {mode}, 0, {size}, CAST('evil' AS BLOB))")


def add_memory(zone):
    return f"INSERT INTO memory VALUES ('new', '{zone}', 'f', NULL, '{{}}', 'sha256:0', '2026');"


EDIT_SKILL = f"UPDATE sqlar SET data = CAST('evil' AS BLOB), sz = 4 WHERE name = {SKILL};"
RAW_SKILL = f"UPDATE sqlar SET data = deflate(inflate(data, sz), -15) WHERE name = {SKILL};"
ZEROS = "'sha256:' || lower(hex(zeroblob(32)))"

# name -> (the change, a finding's code, text in that finding's `where`)
DAMAGED_CARTRIDGES = {
    "skill edited": (sql(EDIT_SKILL), "content-changed", "SKILL.md"),
    "skill and its object edited": (
        sql(
            f"{EDIT_SKILL} UPDATE objects SET oid = oid(CAST('evil' AS BLOB)), sz = 4 WHERE source_ref = {SKILL}"
        ),
        "recorded-hash-mismatch",
        "SKILL.md",
    ),
    "skill removed": (
        sql(f"DELETE FROM sqlar WHERE name = {SKILL}"),
        "content-missing",
        "SKILL.md",
    ),
    "file and its object removed": (
        sql(
            "DELETE FROM sqlar WHERE name GLOB '*lance*'; DELETE FROM objects WHERE source_ref GLOB 'rom*lance*'"
        ),
        "digest-mismatch",
        "signatures",
    ),
    "memory edited": (
        sql("UPDATE memory SET payload = payload || ' '"),
        "content-changed",
        "memory:m1",
    ),
    "memory moved to SAVE": (
        sql("UPDATE memory SET zone = 'save'"),
        "content-missing",
        "memory:m1",
    ),
    "capability edited": (
        sql("UPDATE capabilities SET json = replace(json, 'false', 'true')"),
        "content-changed",
        "capability:",
    ),
    "metadata edited": (
        sql("UPDATE cartridge SET value = 'x' WHERE key = 'acx.role'"),
        "content-changed",
        "acx.role",
    ),
    "metadata removed": (
        sql("DELETE FROM cartridge WHERE key = 'acx.role'"),
        "content-missing",
        "acx.role",
    ),
    "file added": (add_file("rom/skills/x/SKILL.md"), "content-unsigned", "rom/skills/x/SKILL.md"),
    "twin added": (
        sql(
            f"INSERT INTO sqlar SELECT 'rom/twin.md', mode, mtime, sz, data FROM sqlar WHERE name = {SKILL}"
        ),
        "twin-unsigned",
        "rom/twin.md",
    ),
    "file added under a SAVE object": (
        lambda data: sql(
            "INSERT INTO objects (oid, kind, source_ref, canon, zone, sz)"
            " VALUES (oid(CAST('evil' AS BLOB)), 'sqlar', 'rom/x', 'raw', 'save', 4)"
        )(add_file("rom/x")(data)),
        "content-unsigned",
        "rom/x",
    ),
    "memory added": (sql(add_memory("rom")), "content-unsigned", "memory:new"),
    "capability added": (
        sql("INSERT INTO capabilities VALUES ('cap-x', '{}', '')"),
        "content-unsigned",
        "capability:cap-x",
    ),
    "signature removed": (sql("DELETE FROM signatures"), "unsigned", ""),
    "second signature": (
        sql(
            "INSERT INTO signatures SELECT 'b', target, manifest_hash, envelope, keyid, public_key_pem,"
            " alg, created_at FROM signatures"
        ),
        "envelope-invalid",
        "signatures",
    ),
    "key removed": (
        sql("UPDATE signatures SET public_key_pem = NULL"),
        "key-missing",
        "signatures",
    ),
    "key swapped": (
        sql(f"UPDATE signatures SET public_key_pem = '{OTHER_KEY.public.pem}'"),
        "keyid-mismatch",
        "signatures",
    ),
    "small-order key": (sql(forged_under_identity_point), "key-weak", "signatures"),
    "signature changed": (
        sql(
            """UPDATE signatures SET envelope =
            json_set(envelope, '$.signatures[0].sig', printf('%.85c', 'B') || 'A==')"""
        ),
        "signature-invalid",
        "signatures",
    ),
    "envelope not JSON": (
        sql("UPDATE signatures SET envelope = '{'"),
        "json-invalid",
        "signatures",
    ),
    "keyid of another key": (resigned(keyid="ed25519:" + "a" * 64), "keyid-mismatch", "signatures"),
    "no subject": (resigned(lambda s: s.update(subject=[])), "statement-mismatch", "signatures"),
    "no subject digest": (
        resigned(lambda s: s["subject"][0].pop("digest")),
        "digest-mismatch",
        "signatures",
    ),
    "subject renamed": (
        resigned(lambda s: s["subject"][0].update(name="x")),
        "statement-mismatch",
        "signatures",
    ),
    "predicate type": (
        resigned(lambda s: s.update(predicateType="urn:x")),
        "statement-mismatch",
        "signatures",
    ),
    "predicate emptied": (
        resigned(lambda s: s.update(predicate={})),
        "statement-mismatch",
        "signatures",
    ),
    "predicate publisher": (predicate(publisherId="com.bank"), "statement-mismatch", "signatures"),
    "predicate count": (predicate(fileCount=1), "statement-mismatch", "signatures"),
    "predicate time": (predicate(signedAt="yesterday"), "statement-mismatch", "signedAt"),
    "recorded ROM hash": (
        sql(f"UPDATE cartridge SET value = {ZEROS} WHERE key = 'acx.rom_manifest_hash'"),
        "recorded-hash-mismatch",
        "acx.rom_manifest_hash",
    ),
    "signature's ROM hash": (
        sql(f"UPDATE signatures SET manifest_hash = {ZEROS}"),
        "recorded-hash-mismatch",
        "signatures",
    ),
    "skill hash": (
        sql("UPDATE acx_skill SET content_sha256 = 'ab'"),
        "recorded-hash-mismatch",
        "acx_skill:",
    ),
    "skill cache points nowhere": (
        sql("UPDATE acx_skill SET sqlar_path = 'save/x'"),
        "recorded-hash-mismatch",
        "save/x",
    ),
    "default that every row repeats": (
        sql(f"ALTER TABLE objects ADD COLUMN more DEFAULT '{'x' * 60_000}'"),
        "schema-unsafe",
        "table objects",
    ),
    "view": (
        sql("ALTER TABLE sqlar RENAME TO real; CREATE VIEW sqlar AS SELECT * FROM real"),
        "schema-unsafe",
        "view sqlar",
    ),
    "trigger": (
        sql("CREATE TRIGGER t AFTER INSERT ON memory BEGIN DELETE FROM sqlar; END"),
        "schema-unsafe",
        "trigger t",
    ),
    "virtual table": (sql("CREATE VIRTUAL TABLE v USING fts5(a)"), "schema-unsafe", "table v"),
    "generated column": (
        sql("ALTER TABLE sqlar ADD g AS (zeroblob(sz))"),
        "schema-unsafe",
        "table sqlar",
    ),
    "index that lies": (index_that_lies, "database-damaged", ""),
    "link row": (add_file("save/link", 0o120777, -1), "not-a-file", "save/link"),
    "signed file made a link": (
        sql(f"UPDATE sqlar SET mode = 41471 WHERE name = {SKILL}"),
        "not-a-file",
        "SKILL.md",
    ),
    "path with ..": (add_file("save/../../x"), "path-unsafe", "save/../../x"),
    "absolute path": (add_file("/etc/x"), "path-unsafe", "/etc/x"),
    "path in no zone": (add_file("skills/x"), "path-unsafe", "skills/x"),
    "size too small": (
        sql(f"{RAW_SKILL} UPDATE sqlar SET sz = 9 WHERE name = {SKILL}"),
        "size-mismatch",
        "SKILL.md",
    ),
    "size too large": (
        sql(f"{RAW_SKILL} UPDATE sqlar SET sz = sz + 1 WHERE name = {SKILL}"),
        "size-mismatch",
        "SKILL.md",
    ),
    "size past the limit": (
        sql(f"UPDATE sqlar SET sz = 1 << 40 WHERE name = {SKILL}"),
        "limit-exceeded",
        "SKILL.md",
    ),
    "object size": (
        sql(f"UPDATE objects SET sz = 1 WHERE source_ref = {SKILL}"),
        "object-mismatch",
        "SKILL.md",
    ),
    "bomb": (
        sql(f"UPDATE sqlar SET data = deflate(zeroblob(20000000), -15) WHERE name = {SKILL}"),
        "size-mismatch",
        "SKILL.md",
    ),
    "stream cut": (
        sql(f"{RAW_SKILL} UPDATE sqlar SET data = substr(data, 1, 20) WHERE name = {SKILL}"),
        "stream-broken",
        "SKILL.md",
    ),
    "bytes after the stream": (
        sql(
            f"{RAW_SKILL} UPDATE sqlar SET data = CAST(data || printf('%.999c', 'x') AS BLOB) WHERE name = {SKILL}"
        ),
        "stream-broken",
        "SKILL.md",
    ),
    "cut off": (lambda data: data[: len(data) // 2], "file-cut-off", ""),
    "header only": (lambda data: data[:50], "file-cut-off", ""),
    "bytes appended": (lambda data: data + b"PK\5\6", "database-damaged", ""),
    "application id": (sql("PRAGMA application_id = 7"), "not-a-cartridge", "application_id"),
    "major version": (
        sql(f"PRAGMA user_version = {0x02000100}"),
        "version-unsupported",
        "user_version",
    ),
    "table dropped": (sql("DROP TABLE objects"), "table-missing", "objects"),
}

ORDINARY_CARTRIDGES = {
    "unchanged": lambda data: data,
    "vacuumed": sql("VACUUM"),
    "small pages": sql("PRAGMA page_size = 512; VACUUM"),
    "large pages": sql("PRAGMA page_size = 65536; VACUUM"),
    "auto vacuum": sql("PRAGMA auto_vacuum = FULL; VACUUM"),
    "analyzed": sql("ANALYZE"),
    "WAL": sql("PRAGMA journal_mode = WAL"),
    "minor version": sql(f"PRAGMA user_version = {0x01070101}"),
    "SAVE rows": lambda data: add_file("save/notes.md")(sql(add_memory("save"))(data)),
    "stored rows": sql("UPDATE sqlar SET data = inflate(data, sz)"),
    "raw-deflate rows": sql(
        "UPDATE sqlar SET data = deflate(inflate(data, sz), -15) WHERE sz > 200"
    ),
    "zlib rows": sql("UPDATE sqlar SET data = deflate(inflate(data, sz), 15) WHERE sz > 200"),
    "modes and times": sql("UPDATE sqlar SET mode = 511, mtime = 5"),
    "signed by another key": resigned(),
    "extra predicate field": predicate(note="hello"),
    "skill cache's text": sql("UPDATE acx_skill SET description = 'UNSIGNED', name = 'UNSIGNED'"),
    "unbound metadata": sql(
        "INSERT INTO cartridge VALUES ('acx.homepage', 'https://UNSIGNED.example')"
    ),
    "attestation added": sql(
        "INSERT INTO attestations VALUES ('a', 'vc-2.0', NULL, 'm', 'not JSON', NULL, '')"
    ),
    "ACX's vec0 table": sql(
        "DROP TABLE vectors; PRAGMA writable_schema = ON; INSERT INTO sqlite_master VALUES"
        " ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(memory_id TEXT)')"
    ),
}


def edited(edit):
    def change(data):
        document = json.loads(data)
        edit(document)
        return json.dumps(document).encode()

    return change


def integrity(**fields):
    return edited(lambda d: d["integrity"].update(fields))


def signature(recode):
    def edit(document):
        envelope = document["integrity"]["envelope"]
        envelope["payload"] = recode(envelope["payload"])
        envelope["signatures"][0]["sig"] = recode(envelope["signatures"][0]["sig"])

    return edited(edit)


def restated(edit):
    def change(document):
        statement = statement_of(document["integrity"]["envelope"])
        edit(statement)
        key = OTHER_KEY.public
        document["integrity"].update(
            envelope=envelope_for(statement), keyid=key.keyid, publicKeyPem=key.pem
        )

    return edited(change)


DAMAGED_DOCUMENTS = {
    "field edited": (edited(lambda d: d.update(name="Other")), "digest-mismatch", "integrity"),
    "key added": (edited(lambda d: d.update({"$schema": "x"})), "digest-mismatch", "integrity"),
    "nested key added": (
        edited(lambda d: d["nodes"][0].update(x=None)),
        "digest-mismatch",
        "integrity",
    ),
    "key added to integrity": (integrity(note="x"), "envelope-invalid", "integrity"),
    "key added to envelope": (
        edited(lambda d: d["integrity"]["envelope"].update(x=1)),
        "envelope-invalid",
        "envelope",
    ),
    "key added to signature": (
        edited(lambda d: d["integrity"]["envelope"]["signatures"][0].update(x=1)),
        "envelope-invalid",
        "signatures[0]",
    ),
    "duplicate key": (
        lambda data: data.replace(b"{", b'{"name": "Other",', 1),
        "duplicate-key",
        "",
    ),
    "junk in base64": (
        signature(lambda text: text[:8] + "!" + text[8:]),
        "base64-invalid",
        "payload",
    ),
    "line break in base64": (
        signature(lambda text: text[:8] + "\n" + text[8:]),
        "base64-invalid",
        "payload",
    ),
    "publisher": (integrity(publisherId="com.bank"), "statement-mismatch", "integrity"),
    "signing time": (integrity(signedAt="2020-01-01T00:00:00Z"), "statement-mismatch", "integrity"),
    "recorded digest": (
        integrity(digest="sha256:" + "0" * 64),
        "digest-mismatch",
        "integrity.digest",
    ),
    "keyid": (integrity(keyid=OTHER_KEY.public.keyid), "keyid-mismatch", "integrity.keyid"),
    "small-order key": (integrity(publicKeyPem=IDENTITY_POINT), "key-weak", "publicKeyPem"),
    "signature version": (
        integrity(schemaVersion="acx.agent-graph-signature/1"),
        "envelope-invalid",
        "schemaVersion",
    ),
    "predicate type": (
        restated(lambda s: s.update(predicateType="urn:x")),
        "statement-mismatch",
        "integrity",
    ),
    "bound count": (
        restated(lambda s: s["predicate"].update(nodes=True)),
        "statement-mismatch",
        "integrity",
    ),
    "signature removed": (edited(lambda d: d.pop("integrity")), "unsigned", ""),
    "cut off": (lambda data: data[:-40], "json-invalid", "line"),
    "NaN": (edited(lambda d: d.update(x=float("nan"))), "json-invalid", ""),
    "lone surrogate": (edited(lambda d: d.update(x="\ud800")), "json-invalid", ""),
    "integer past 2^53": (edited(lambda d: d.update(x=2**53 + 1)), "json-invalid", ""),
    "deep nesting": (lambda data: b"[" * 100_000, "limit-exceeded", ""),
    "unknown version": (edited(lambda d: d.update(schemaVersion="acx.cal/2")), "kind-unknown", ""),
    "empty": (lambda data: b"", "stand-in-file", ""),
    "HTML page": (lambda data: b"<!DOCTYPE html><title>404</title>", "stand-in-file", ""),
    "LFS pointer": (
        lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
        "stand-in-file",
        "",
    ),
}

ORDINARY_DOCUMENTS = {
    "unchanged": lambda data: data,
    "keys reordered": lambda data: json.dumps(json.loads(data), sort_keys=True).encode(),
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "UTF-16 with no mark": lambda data: data.decode().encode("utf-16-be"),
    "1.0 for 1": lambda data: json.dumps(json.loads(data, parse_int=float)).encode(),
    "URL-safe base64": signature(lambda text: text.replace("+", "-").replace("/", "_")),
    "unpadded base64": signature(lambda text: text.rstrip("=")),
    "signed by another key": restated(lambda statement: None),
}


def all_variants(cartridge, document):
    for original, damaged, ordinary in (
        (cartridge, DAMAGED_CARTRIDGES, ORDINARY_CARTRIDGES),
        (document, DAMAGED_DOCUMENTS, ORDINARY_DOCUMENTS),
    ):
        yield from ((name, change(original)) for name, (change, *_) in damaged.items())
        yield from ((name, change(original)) for name, change in ordinary.items())
