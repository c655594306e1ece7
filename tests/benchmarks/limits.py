"""Input just past each limit must be refused within a second, under a 1 GiB address-space cap.

Each case is one whole process. It exits 1 if any case fails. Arguments pick cases by part of a name.
"""

import base64
import gzip
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
import zlib
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cartex.core.artifacts.cartridge.skills import ORIGINALS
from cartex.core.artifacts.reading import SQLITE_MAGIC
from cartex.core.base.limits import LIMITS, MIB
from cartex.core.exchange.merkle import Entry, build_tree
from cartex.core.level.status import status_list
from fuzz.targets import archive_of, exchange_files, signed_root
from support import made, variants

SECONDS, CAP = 1.0, 1 << 30
LIBRARY = """
import json, pathlib, sys
from cartex import Refused
from cartex.system.context import device_context
try:
    {}
except Refused as refusal:
    sys.exit(f"{{refusal}} [{{refusal.findings[0].code}}]")
"""
UNPACK = LIBRARY.format(
    "from cartex.oci.archive import unpack; "
    "unpack(open('in', 'rb'), pathlib.Path('out'), device_context(), lambda root: None)"
)
BITS = LIBRARY.format(
    "from cartex.core.level.status import bits_of; bits_of(json.load(open('in')))"
)
# A child's own peak: the figure that `wait4` gives starts from the size of this process.
PEAK = """
import atexit, os, re
if os.path.exists("/proc/self/status"):
    atexit.register(lambda: print(re.search("VmHWM.*", open("/proc/self/status").read())[0]))
"""
VERIFY, CHECK = ["verify", "in"], ["plan", "check", "in"]
PACK = ["pack", "review", "-o", "out.acx", "--publisher", made.PUBLISHER]
TOO_DEEP = "[" * (LIMITS.document_depth + 1) + "]" * (LIMITS.document_depth + 1)
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
STEPS = range(LIMITS.plan_steps + 1)


def file(content, name="in"):
    return lambda folder: made.write(folder, {name: content() if callable(content) else content})


def sparse(size, head=b"", name="in"):
    def write(folder):
        made.write(folder, {name: head})
        os.truncate(folder / name, size)

    return write


def in_skill(write, settings=""):
    return lambda folder: write(made.skill(folder, files={"cartridge.toml": settings}))


def changed(script):
    return lambda folder: made.write(folder, {"in": variants.sql(script)(made.cartridge(folder))})


def deflated_zeros(mebibytes):
    stream = zlib.compressobj(wbits=-15)
    block = stream.compress(bytes(MIB)) + stream.flush(zlib.Z_FULL_FLUSH)
    return block * mebibytes + stream.flush()


def bomb(mebibytes, declared, name="rom/bomb"):
    row = "REPLACE INTO sqlar VALUES (?, 33188, 0, ?, ?)"
    return changed(lambda db: db.execute(row, [name, declared, deflated_zeros(mebibytes)]))


def small_bombs():
    """All but the last are as large as they say."""
    row = "INSERT INTO sqlar VALUES (?, 33188, 0, ?, ?)"
    stream = deflated_zeros(1)
    honest = [(f"rom/f{n}", MIB, stream) for n in range(510)]
    return changed(lambda db: db.executemany(row, [*honest, ("rom/z", 9, stream)]))


def rows(table, values):
    numbers = f"SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {LIMITS.cartridge_objects}"
    return changed(f"WITH RECURSIVE n(i) AS ({numbers}) INSERT INTO {table} SELECT {values} FROM n")


def filled(unit, head="[", tail=TOO_DEEP + "]"):
    """As large as a document may be, with the fault at its very end."""
    return file(lambda: head + unit * ((LIMITS.document_bytes - 1000) // len(unit)) + tail)


def merges():
    big = ", ".join(f"k{n}: 0" for n in range(20_000))
    return f"e: &e {{}}\nbig: &big {{{big}}}\nm: {{<<: [*big{', *e' * 20_000}]}}\n{ALIASES}"


def large_exchange():
    top, nodes = build_tree({"big": Entry("sha256:" + "0" * 64, LIMITS.exchange_bytes - 4095)})
    return archive_of({"exchange.json": signed_root(top), **nodes})


def padded_archive(at_member):
    """After its root, a header for a member or for a long name, then a gibibyte of zeros."""
    files = exchange_files({"a": "x"})
    tar = gzip.decompress(archive_of({k: v for k, v in files.items() if k != "a"}))
    end = tar.index(bytes(tarfile.RECORDSIZE))  # The archive's index follows these zeros.
    end += -end % tarfile.BLOCKSIZE
    entry = tarfile.TarInfo("a")
    entry.size, entry.type = CAP, tarfile.REGTYPE if at_member else tarfile.XHDTYPE
    return gzip.compress(tar[:end] + entry.tobuf()) + gzip.compress(bytes(MIB)) * 1024


def status_bomb():
    document = status_list("https://example.org/s", "did:web:example.org", b"", 0, "")
    packed = gzip.compress(b"")[:10] + deflated_zeros(1024)
    document["credentialSubject"]["encodedList"] = "u" + base64.urlsafe_b64encode(packed).decode()
    return document


def yaml_steps():
    return "plan: p\nnodes:\n" + "".join(f"  - id: s{n}\n    action: run\n" for n in STEPS)


def json_steps():
    return json.dumps({"plan": "p", "nodes": [{"id": f"s{n}", "action": "run"} for n in STEPS]})


_BYTES, _DOCUMENT = LIMITS.cartridge_bytes, LIMITS.document_bytes
_PLAN = "plan: p\nnodes: [{id: a, action: run}]\n"
# What the refusal must name -> (the case, what writes its input, the command or program).
CASES = {
    "cartridge_bytes": [
        ("cartridge file", sparse(_BYTES + 1, SQLITE_MAGIC), VERIFY),
        ("inflated files", bomb(513, 513 * MIB), VERIFY),
        ("pack: a skill's file", in_skill(sparse(_BYTES + 1, name="big")), PACK),
        (
            "pack: two skills together",
            lambda f: [
                sparse(_BYTES // 2, name="big")(made.skill(f / "review", name)) for name in "ab"
            ],
            PACK,
        ),
        (
            "pack: a knowledge file",
            lambda f: [
                made.write(f / "review", {"cartridge.toml": 'knowledge = ["big.md"]'}),
                sparse(_BYTES + 1, name="review/big.md")(f),
            ],
            PACK,
        ),
    ],
    "size-mismatch": [
        ("8 GiB bomb that declares 1 KiB", bomb(8192, 1024), VERIFY),
        ("8 GiB bomb that declares 511 MiB", bomb(8192, 511 * MIB), VERIFY),
        ("a false size after 510 files of 1 MiB", small_bombs(), VERIFY),
    ],
    "cartridge_objects": [
        ("rows of sqlar", rows("sqlar", "'rom/f' || i, 33188, 0, 0, x''"), VERIFY),
        ("rows of objects", rows("objects", "'sqlar', i, i, 'raw', 0, 'rom'"), VERIFY),
        ("rows of memory", rows("memory", "i, 'save', '', '', '{}', '', ''"), VERIFY),
    ],
    "document_bytes": [
        ("JSON file", sparse(_DOCUMENT + 1, b"{"), VERIFY),
        ("YAML file", sparse(_DOCUMENT + 1, b"plan: p\n"), CHECK),
        ("TOML file", in_skill(sparse(_DOCUMENT + 1, name="cartridge.toml")), PACK),
        ("YAML alias bomb", file(_PLAN + ALIASES), CHECK),
        ("YAML merge bomb", file(merges), CHECK),
        ("frontmatter alias bomb", in_skill(file(f"---\n{ALIASES}---\n", "SKILL.md")), PACK),
        ("33 MiB originals.json", bomb(33, 33 * MIB, ORIGINALS), VERIFY),
        ("500 MiB originals.json", bomb(500, 500 * MIB, ORIGINALS), VERIFY),
        (
            "pack: 500 MiB memory records",
            lambda f: [
                made.write(f / "review", {"manifest.json": {"agentId": "a"}}),
                sparse(500 * MIB, b"[", "review/memory-records.json")(f),
            ],
            PACK,
        ),
    ],
    "document_depth": [
        ("JSON nesting", file(TOO_DEEP), VERIFY),
        ("JSON nesting after 32 MiB of lists", filled("[],"), VERIFY),
        ("JSON nesting after 32 MiB of strings", filled('"[a",'), VERIFY),
        ("JSON nesting after 32 MiB of deep lists", filled("[" * 99 + "]" * 99 + ","), VERIFY),
        ("32 MiB of JSON brackets", filled("[", tail=""), VERIFY),
        ("YAML nesting", file(f"{_PLAN}x: {TOO_DEEP[1:-1]}"), CHECK),
        ("32 MiB of YAML brackets", filled("[", "x: ", ""), CHECK),
        ("TOML nesting", in_skill(file(f"tags = {TOO_DEEP[1:-1]}", "cartridge.toml")), PACK),
        ("TOML dotted key", in_skill(file("a." * 100_000 + "a = 1", "cartridge.toml")), PACK),
        ("formula nesting", file(f"{_PLAN}properties: {{f: '{'!' * 50}true'}}"), CHECK),
        (
            "32 MiB of formula nesting",
            filled("!", '{"plan": "p", "nodes": [], "properties": {"f": "', 'true"}}'),
            CHECK,
        ),
    ],
    "plan_steps": [
        ("steps in JSON", file(json_steps), CHECK),
        ("steps in YAML", file(yaml_steps), CHECK),
    ],
    "exchange_bytes": [("an archive's manifest", file(large_exchange), UNPACK)],
    "file-changed": [("1 GiB bomb as a member", file(lambda: padded_archive(True)), UNPACK)],
    "archive-invalid": [("1 GiB bomb as a header", file(lambda: padded_archive(False)), UNPACK)],
    "level-invalid": [("1 GiB bomb as a status list", file(status_bomb), BITS)],
}


def measure(folder, command):
    """(what it printed, its exit status, seconds, CPU seconds)."""
    program = command
    if not isinstance(command, str):
        program = f"from cartex.cli.main import main; main({command!r})"
    environment = os.environ | {"CARTEX_KEY": made.KEY.pem.decode()}

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    before, start = sum(os.times()[2:4]), time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", PEAK + program],
        cwd=folder,
        env=environment,
        preexec_fn=cap,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.stdout, done.returncode, time.perf_counter() - start, sum(os.times()[2:4]) - before


def main(wanted):
    failures = 0
    print(f"{'Case':<42}{'Refusal':<19}Seconds    CPU   MiB")
    for expected, cases in CASES.items():
        for name, write, command in cases:
            if wanted and not any(part in name for part in wanted):
                continue
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder))
                said, status, seconds, cpu = measure(folder, command)
            said, _, peak = said.partition("VmHWM:")
            memory = f"{int(peak.split()[0]) >> 10}" if peak else "?"
            fault = "" if seconds <= SECONDS else "  SLOW"
            if status != 1 or expected not in said:
                fault = f"  WRONG: exit {status}, {said.strip()[-150:]!r}"
            failures += bool(fault)
            print(f"{name:<42}{expected:<19}{seconds:7.2f}{cpu:7.2f}{memory:>6}{fault}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
