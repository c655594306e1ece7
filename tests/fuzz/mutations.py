"""Changes that keep a format's outer layer sound, so that the code behind it is reached.

Each takes the input, a `random.Random`, and a function that changes bytes blindly. It gives the new
input, or None to leave the change to the fuzzer.
"""

import json
import sqlite3
from contextlib import closing, suppress

import yaml

from cartex import CartexError
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.parsing import yamltext
from support.variants import inflate

ODD = [
    *(None, True, False, 0, -1, 1, 1.5, 2**53, 10**30, 10**400, 1e308, [], {}, [[]], [{}], [None]),
    *("", " ", "x", "\0", "\n", "é", "İ", "²", "\u2028", "..", "a" * 300, "a/" * 3000 + "a"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2026-02-30T00:00:00Z"),
]
PIECES = [
    *("(", ")", "[", "]", "{", "}", '"', "'", "\\", ": ", "- ", "\n", "\r", "\t", " ", "#", "|"),
    *("&a ", "*a", "<<: ", "? ", "!!x ", "---\n", "\\ud800", "\\U00110000", "\x85", "\ufeff"),
    *("AG ", "EF ", "AX ", "EG ", "A[", "E[", " U ", "!", " && ", " || ", " -> ", "tag:", "kind:"),
    *("İ", "ß", "ﬁ", "²", "\u0301", "\u200d", "库", "й", "ｶﾞ", "ﷺ", "😀", "_", "++", "."),
]


def in_text(data, chance, blindly):
    if chance.random() < 0.5:
        return None
    at = chance.randint(0, len(data))
    return data[:at] + chance.choice(PIECES).encode() * chance.choice((1, 1, 1, 2, 70)) + data[at:]


def _places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def _change(value, chance, blindly):
    places = list(_places([value]))[1:]
    (parent, key), (other, other_key) = chance.choice(places), chance.choice(places)
    old, borrowed = parent[key], json.loads(json.dumps(other[other_key]))
    way = chance.randrange(6)
    if isinstance(old, str) and old.startswith("{") and way:  # A bundle's records are JSON in JSON.
        parent[key] = json.dumps(_change(json.loads(old), chance, blindly))
    elif way == 0:
        del parent[key]
    elif way == 1:
        parent[key] = borrowed
    elif way == 2 and isinstance(parent, list):
        parent.append(json.loads(json.dumps(old)))
    elif way == 2:
        parent[str(other_key)] = borrowed
    elif way == 3 and isinstance(old, str):
        parent[key] = blindly(old.encode()).decode(errors="ignore")
    else:
        parent[key] = chance.choice(ODD)
    return value


def in_json(data, chance, blindly):
    if chance.random() < 0.85:
        with suppress(ValueError, IndexError, RecursionError):
            return json.dumps(_change(json.loads(data), chance, blindly)).encode()
    return None


def in_yaml(data, chance, blindly):
    if chance.random() < 0.3:
        with suppress(CartexError, ValueError, IndexError):
            return yaml.dump(_change(yamltext.parse(data.decode()).value, chance, blindly)).encode()
    return in_text(data, chance, blindly)


def _in_place(data, start, length, blindly):
    part = data[start : start + length]
    changed = blindly(part)[: len(part)]
    return data[:start] + changed + data[start + len(changed) :]


def in_cartridge(data, chance, blindly):
    if chance.random() < 0.7:
        with suppress(Exception):  # The input may be any wreck.
            return _in_rows(data, chance, blindly)
    starts = (chance.randrange(len(data) + 1) for _ in range(50))
    start = next((at for at in starts if any(data[at : at + 8])), 0)  # Pages are mostly empty.
    return _in_place(data, start, 32, blindly)


def _in_rows(data, chance, blindly):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.deserialize(data)
        run = database.execute
        run("PRAGMA ignore_check_constraints=1")
        tables = [name for (name,) in run("SELECT name FROM sqlite_master WHERE type = 'table'")]
        table = chance.choice(tables + ["sqlar"] * 6)
        rows = run(f"SELECT rowid, * FROM {table}")
        columns = [column[0] for column in rows.description[1:]]
        rowid, *values = chance.choice(rows.fetchall())
        row, column = dict(zip(columns, values, strict=True)), chance.choice(columns)
        if table == "sqlar" and chance.random() < 0.8:
            content = _in_content(inflate(row["data"], row["sz"]), chance, blindly)
            row |= {"data": content, "sz": len(content)}
        elif isinstance(row[column], str) and chance.random() < 0.7:
            row[column] = _in_content(row[column].encode(), chance, blindly).decode(errors="ignore")
        else:
            row[column] = chance.choice([None, -1, 0, 1.5, 2**62, "", b"", b"\xff", "rom", "save"])
        if chance.random() < 0.9:
            run(f"DELETE FROM {table} WHERE rowid = ?", [rowid])
        if chance.random() < 0.9:
            run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", list(row.values()))
        if chance.random() < 0.7:
            make_draft(database)
        return database.serialize()


def _in_content(data, chance, blindly):
    return in_json(data, chance, blindly) or in_text(data, chance, blindly) or blindly(data)


def make_draft(database):
    """Drop the signature and mend the hashes, so that lint and inspect read the changed content."""
    run = database.execute
    run("DELETE FROM signatures")
    run("DELETE FROM cartridge WHERE key = 'acx.rom_manifest_hash'")
    for item in Cartridge(database.serialize()).rom.objects:
        ref, name = item.source_ref, item.source_ref.partition(":")[2]
        run("UPDATE objects SET oid = ?, sz = ? WHERE source_ref = ?", [item.oid, item.size, ref])
        run("UPDATE acx_skill SET content_sha256 = ? WHERE sqlar_path = ?", [item.oid[7:], ref])
        run("UPDATE memory SET oid = ? WHERE id = ?", [item.oid, name])
        run("UPDATE capabilities SET content_hash = ? WHERE id = ?", [item.oid, name])


def in_archive(data, chance, blindly):
    """A tar header gets its checksum mended."""
    headers = [at for at in range(0, len(data), 512) if data[at + 257 : at + 262] == b"ustar"]
    if not headers or chance.random() < 0.2:
        return in_json(data, chance, blindly)
    at = chance.choice(headers)
    if chance.random() < 0.3:
        return _in_place(data, at + 512 + chance.choice((0, chance.randrange(512))), 64, blindly)
    if chance.random() < 0.2:
        data = data[: at + 156] + bytes([chance.choice(b"0125LKSxg")]) + data[at + 157 :]
    else:
        field = chance.choice([(0, 40), (100, 8), (124, 12), (136, 12), (157, 8), (345, 8)])
        data = _in_place(data, at + field[0], field[1], blindly)
    total = sum(data[at : at + 148]) + 8 * ord(" ") + sum(data[at + 156 : at + 512])
    return data[: at + 148] + b"%06o\0 " % total + data[at + 156 :]
