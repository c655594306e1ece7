"""The format of a benchmark, its digests, and the order in which its tasks are drawn.

A benchmark is one JSON file. Its held-out tasks are secret, so it can be sealed: encrypted to the
verifier's key, in the age format. This module reads that file and the key, and writes nothing.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from cartex.agent.level_run.checks import AnswerCheck
from cartex.author.encryption import decrypt, encrypt
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import quoted
from cartex.core.level.issue import Benchmark
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Id, Some, Text, Text120, repeated
from cartex.core.parsing.paths import collisions, path_flaw
from cartex.core.parsing.text import decode
from cartex.system.files import read_input

_SEALED_START = "-----BEGIN AGE ENCRYPTED FILE-----"


class BenchmarkTask(CamelModel):
    """One task. The agent is given only its prompt and its files."""

    id: Text120
    difficulty: Annotated[float, Field(ge=0, le=50)]
    """The rating of an agent that passes this task half of the time."""
    prompt: Text
    files: dict[str, str] = Field(default_factory=dict)
    """The text of each file that the agent finds in its working folder, by path."""
    checks: Some[AnswerCheck]

    @property
    def digest(self) -> str:
        """The digest of the whole task, its checks included."""
        return digest_of(jsontext.canonical(self.to_json()))


class BenchmarkFile(CamelModel):
    """A benchmark: held-out tasks that earn a level, and public ones to practise on."""

    schema_version: Literal["cartex.benchmark/1"]
    id: Id
    version: Annotated[str, Field(pattern=r"^[\w.+-]+$")]
    description: str = ""
    public: list[BenchmarkTask] = Field(default_factory=list)
    held_out: Some[BenchmarkTask]

    def identity(self) -> Benchmark:
        """Return the name and the digests by which a credential refers to this benchmark."""
        held_out = sorted(task.digest for task in self.held_out)
        return Benchmark.read(
            {
                "id": self.id,
                "version": self.version,
                "digest": digest_of(jsontext.canonical(self.to_json())),
                "heldOutSliceDigest": digest_of(jsontext.canonical(held_out)),
            }
        )

    def draw(self, rom_digest: str) -> list[BenchmarkTask]:
        """Return the held-out tasks in the random order that belongs to this ROM.

        A second verifier gets the same order. A publisher can't predict it without the tasks.
        """
        return sorted(
            self.held_out, key=lambda task: digest_of(f"{rom_digest}|draw|{task.digest}".encode())
        )


def read_document(path: Path, key: Path) -> tuple[Any, bool]:
    """Return the JSON in a file, and whether it was sealed. Only then is `key` read."""
    text = decode(read_input(path))
    if not text.lstrip().startswith(_SEALED_START):
        return jsontext.parse(text), False
    try:
        plaintext = decrypt("\n".join(map(str.strip, text.strip().splitlines())), key)
    except Refused:
        message = f"The key {key} can't open this benchmark. Give --key the one it was sealed to."
        raise Refused(error("not-a-recipient", message)) from None
    return jsontext.parse(plaintext), True


def parse_benchmark(document: object) -> BenchmarkFile:
    """Return a JSON value as a benchmark. Raise `Refused` if it is invalid or too large."""
    slices = (jsontext.dig(document, name) for name in ("public", "heldOut"))
    size = sum(len(tasks) for tasks in slices if isinstance(tasks, list))
    LIMITS.enforce("benchmark_tasks", size, "The number of tasks")
    benchmark = BenchmarkFile.read(document)
    tasks = [*benchmark.public, *benchmark.held_out]
    refuse_errors(repeated("tasks", (task.id for task in tasks)))
    first_with: dict[bytes, str] = {}
    for task in tasks:
        require_safe_paths(task.files, task.id)
        first = first_with.setdefault(jsontext.compact([task.prompt, task.files]), task.id)
        if first != task.id:
            message = f"It has the same prompt and files as {quoted(first)}. Remove one of them."
            raise Refused(error("benchmark-invalid", message, task.id))
    return benchmark


def require_safe_paths(paths: Iterable[str], where: str) -> None:
    """Raise `Refused` unless all these files can be written inside one folder."""
    paths = list(paths)
    for path in paths:
        if flaw := path_flaw(path):
            raise Refused(error("path-unsafe", f"The file {quoted(path)} {flaw}.", where))
    for first, second in collisions(paths):
        message = f"The files {quoted(first)} and {quoted(second)} collide. Rename one."
        raise Refused(error("name-collision", message, where))


def seal(benchmark: BenchmarkFile, recipients: Iterable[str]) -> bytes:
    """Return the benchmark encrypted to the verifiers' public keys."""
    sealed = encrypt(jsontext.compact(benchmark.to_json()), recipients).encode()
    LIMITS.enforce("document_bytes", len(sealed), "The size of the sealed benchmark")
    return sealed
