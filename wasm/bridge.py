"""The operations that the site's pages can ask of `cartex.core`, such as verifying a file.

This module runs in the browser, under Pyodide (CPython compiled to WebAssembly), and worker.js
calls it. It is given files as bytes and returns JSON, whose types are in types/bridge.d.ts. It
reads the browser's clock, and touches no file. Some imports are inside functions because an import
can download modules (see packs.py), and verifying a cartridge should download as little as it can.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from cartex import __version__
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.reading import SQLITE_MAGIC, read_artifact
from cartex.core.base.findings import CartexError, Finding, Refused, UsageError, error
from cartex.core.base.messages import visible
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode, decode_any, is_binary
from cartex.core.reports import plain
from cartex.core.review.inspect import Inspection, inspect
from cartex.core.review.lint import lint
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.core.verify import load_cartridge, load_or_draft, verify

if TYPE_CHECKING:
    from cartex.core.search.documents import Document
    from cartex.core.search.index import SearchIndex

Files = dict[str, bytes]
"""A request's files, by name. `artifact` is the file to work on. The optional trust registries,
expected public keys, status lists and policies have the roles `trust`, `signer`, `status` and
`policy`. Each is named by its role alone, or as `ROLE:NUMBER:FILE-NAME`."""

_MAX_SHOWN_CHARACTERS = 500_000
_KEY_FILE_FORMATS = ("acx.trust-registry/", "cartex.keys/", "cartex.publisher-keys/")


class _IndexFilesMissing(Exception):
    """A search needs files of the index that the page has not supplied yet."""

    def __init__(self, names: list[str]) -> None:
        self.names = names


def _policy_names(files: Files) -> list[str]:
    return [name for name in files if name.partition(":")[0] == "policy"]


def _refuse_policies(files: Files) -> None:
    """Raise `UsageError` if there are policies, so that they can't seem to have been applied."""
    if _policy_names(files):
        raise UsageError("A policy is applied only by `inspect` and `verdict`.")


class Bridge:
    """Runs the pages' requests. Each `do_NAME` method is the operation NAME."""

    def __init__(self, equation_holds: Callable[[str, str, str], bool]) -> None:
        """`equation_holds` is the JavaScript function in ed25519.js that checks a signature."""
        self._equation_holds = equation_holds
        self._index_files: Files = {}
        self._indexes: dict[str, SearchIndex] = {}

    def call(self, operation: str, files: Any, options: str) -> str:
        """Run one operation, and return a JSON object with its `result` or an `error` message.

        `files` is a JavaScript array of pairs of a name and a Uint8Array. `options` is a JSON
        object of the operation's other arguments.
        """
        contents = {name: data.to_bytes() for name, data in files}
        method = getattr(self, f"do_{operation}")
        try:
            return json.dumps({"result": method(contents, **json.loads(options))})
        except CartexError as problem:
            return json.dumps({"error": str(problem)})

    def _verify_ed25519(self, key: bytes, message: bytes, signature: bytes) -> bool:
        challenge = hashlib.sha512(signature[:32] + key + message).hexdigest()
        return self._equation_holds(key.hex(), signature.hex(), challenge)

    def _context(self, files: Files) -> Context:
        """Return the current time, the signature check and the trust policy that `files` set."""

        def with_role(role: str) -> list[bytes]:
            return [data for name, data in files.items() if name.partition(":")[0] == role]

        policy = TrustPolicy.parse(with_role("trust") or None, with_role("signer") or None)
        if status_lists := with_role("status"):
            policy = replace(policy, status_lists=tuple(map(jsontext.parse_object, status_lists)))
        return Context(datetime.now(UTC), self._verify_ed25519, policy)

    def _inspect(self, data: bytes, files: Files) -> Inspection:
        """Inspect an artifact, and add the findings of the policies among `files`."""
        if not (names := _policy_names(files)):
            return inspect(data, self._context(files))
        from cartex.core.policy.evaluator import Policies, Policy
        from cartex.core.policy.trial import inspect_with_policies

        policies = (Policy.parse(files[name], name.split(":", 2)[-1]) for name in names)
        return inspect_with_policies(data, self._context(files), Policies(tuple(policies)))

    def do_verify(self, files: Files) -> JsonObject:
        """Return whether the artifact is intact and who signed it, as `cartex verify` does."""
        _refuse_policies(files)
        return verify(files["artifact"], self._context(files)).to_json()

    def do_lint(self, files: Files) -> JsonObject:
        """Return the artifact's errors and warnings, as `cartex lint` does."""
        return lint(files["artifact"], self._context(files)).to_json()

    def do_records(self, files: Files, **options: Any) -> list[JsonObject]:
        """Check files of OACS records (an agent's memories and context), and return their reports.

        The files to check are those whose names are numbers. `cartex capsule inspect` does the same.
        """
        from cartex.core.oacs.records_report import inspect_records

        _refuse_policies(files)
        inputs = [data for name, data in files.items() if name.isdigit()]
        reports = inspect_records(inputs, self._context(files), **options)
        return [report.to_json() | {"sections": plain(report.sections())} for report in reports]

    def do_check(self, files: Files, **options: Any) -> JsonObject:
        """Return the verdicts on a plan's or workflow's properties, as `cartex plan check` does."""
        from cartex.core.artifacts.plan.check import check_plan

        return check_plan(files["artifact"], self._context(files), **options).to_json()

    def do_search(
        self, files: Files, top: str, query: str, limit: int, include: list[str]
    ) -> JsonObject:
        """Search the site's index, whose top file has the digest `top`.

        Return the `hits`, or else `needs`: the index files that the page must download and pass in
        `files` when it asks again. They are listed together, so it can download them in parallel.
        """
        return self._ask_index(
            files,
            top,
            lambda index: {
                "hits": [hit.to_json() for hit in index.search(query, limit, include=include)]
            },
        )

    def do_rank(self, files: Files, top: str, query: str, include: list[str]) -> JsonObject:
        """Return the `numbers` of all matching documents and the matched `terms`, or else `needs`."""
        return self._ask_index(files, top, lambda index: index.ranking(query, include)._asdict())

    def _ask_index(
        self, files: Files, top: str, ask: Callable[["SearchIndex"], JsonObject]
    ) -> JsonObject:
        from cartex.core.search import layout
        from cartex.core.search.index import SearchIndex

        def take_index_files(names: list[str]) -> list[bytes]:
            missing = [name for name in names if name not in self._index_files]
            if missing:
                raise _IndexFilesMissing(missing)
            return [self._index_files.pop(name) for name in names]

        self._index_files |= files
        try:
            if top not in self._indexes:
                self._indexes[top] = SearchIndex(top, take_index_files)
            return ask(self._indexes[top])
        except _IndexFilesMissing as missing:
            return {"needs": {name: layout.file_path(name) for name in missing.names}}

    def do_inspect(self, files: Files) -> JsonObject:
        """Return what `cartex inspect` reports, with tables, a diagram and a cartridge's parts."""
        inspection = self._inspect(files["artifact"], files)
        result: JsonObject = inspection.to_json() | {
            "sections": plain(inspection.sections()),
            "diagram": None,
            "parts": [],
        }
        if inspection.contents:
            artifact = read_artifact(files["artifact"])
            parts = (
                [name for name, _ in artifact.parts()] if isinstance(artifact, Cartridge) else []
            )
            result |= {"diagram": artifact.diagram(), "parts": parts}
        return result

    def do_sarif(self, files: Files, entries: list[JsonObject]) -> JsonObject:
        """Return one SARIF log on several files, each of which has an entry with its `name`.

        An artifact is in `files` under its entry's number, and is inspected here. For any other
        file the entry has the `findings`, or the `error` that kept it from being checked.
        """
        from urllib.parse import quote

        from cartex.core.review.finding_sarif import finding_results, inspection_results
        from cartex.core.review.sarif import SarifResult, sarif_log

        results: list[SarifResult] = []
        for number, entry in enumerate(entries):
            uri = quote(entry["name"], errors="replace")
            findings = [Finding(**finding) for finding in entry["findings"]]
            if entry["error"]:
                findings.append(error("check-incomplete", entry["error"]))
            results += finding_results(uri, findings)
            if (data := files.get(str(number))) is not None:
                inspection = self._inspect(data, files)
                results += inspection_results(uri, data, inspection, self._context(files))
        return sarif_log(results, __version__)

    def do_role(self, files: Files, name: str = "") -> str:
        """Return what a visitor's file is: trust, signer, status, policy, records or artifact.

        A file that is not recognised counts as an artifact, so that verifying it says what is wrong.
        """
        data = files["artifact"]
        if data.startswith(SQLITE_MAGIC):
            return "artifact"
        if name.lower().endswith(".toml"):  # By its name, so that a broken policy isn't ignored.
            return "policy"
        with suppress(Refused):
            if decode(data).lstrip().startswith("-----BEGIN"):
                return "signer"
            value = jsontext.parse(data, allow_nan=True)
            if isinstance(value, dict) and {"schemaVersion", "nodes", "steps"} & value.keys():
                is_trust = str(value.get("schemaVersion")).startswith(_KEY_FILE_FORMATS)
                return "trust" if is_trust else "artifact"
            from cartex.core.level.status import is_status_list
            from cartex.core.oacs.records import find_records

            if is_status_list(value):
                return "status"
            return "records" if list(find_records(value)) else "artifact"
        return "artifact"

    def do_part(self, files: Files, name: str) -> str:
        """Return the text of one file of a cartridge that verifies, or its size if it is binary.

        Long text is cut short, and invisible characters are made visible.
        """
        _, cartridge = load_cartridge(files["artifact"], self._context({}))
        data = next(data for part, data in cartridge.parts() if part == name)
        if is_binary(data):
            return f"Binary, {len(data):,} bytes."
        return visible(decode_any(data)[:_MAX_SHOWN_CHARACTERS])

    def do_view(self, files: Files, digest: str, path: str, line: int) -> JsonObject:
        """Return the lines around `line` of one file, if the artifact verifies and has `digest`."""
        from cartex.core.review.file_view import view_file
        from cartex.core.verify import load

        artifact = load(files["artifact"], self._context({})).artifact
        if artifact.digest != digest:
            raise CartexError("The download is not the release that this page describes.")
        return view_file(artifact, path, line).to_json()

    def do_find(self, files: Files, query: str) -> list[JsonObject]:
        """Return the hits for `query` inside an artifact that verifies, or an unsigned draft."""
        from cartex.core.search import corpus

        def read(data: bytes) -> list["Document"]:
            return corpus.documents_inside(load_or_draft(data, self._context({}))[0])

        return self._find(files["artifact"], read, query)

    def do_find_records(self, files: Files, query: str) -> list[JsonObject]:
        """Return the hits for `query` in a file of OACS records, whose hashes are not checked."""
        from cartex.core.oacs.capsule_contents import summarise
        from cartex.core.oacs.reading import read_record_file
        from cartex.core.search.documents import Document

        def read(data: bytes) -> list[Document]:
            return [
                Document(
                    record.id or record.where,
                    body=(("", summarise(record)),),
                    about={"kind": record.type, "publisher": None, "version": None},
                )
                for record in read_record_file(data, self._context({}), None).records
            ]

        return self._find(files["artifact"], read, query)

    def _find(
        self, data: bytes, read: Callable[[bytes], list["Document"]], query: str
    ) -> list[JsonObject]:
        """Search the documents that `read` finds in a file. Their index is kept for later queries."""
        from cartex.core.search.index import SearchIndex

        key = f"{read.__qualname__} {hashlib.sha256(data).hexdigest()}"
        if key not in self._indexes:
            self._indexes[key] = SearchIndex.from_documents(read(data))
        return [hit.to_json() for hit in self._indexes[key].search(query)]

    def do_remix_draft(self, files: Files) -> str:
        """Return the text of a new, unsigned draft that copies a signed artifact."""
        from cartex.core.review import drafts

        return drafts.remix(files["artifact"], self._context({}))

    def do_review_draft(self, files: Files, text: str) -> JsonObject:
        """Return a draft's findings, verdicts and diagram."""
        from cartex.core.review import drafts

        return drafts.review(text, self._context({})).to_json()

    def do_edit_draft(
        self, files: Files, text: str, path: list[str | int], change: JsonObject
    ) -> str:
        """Return a draft's text with the value at `path` set, or removed if `change` has none."""
        from cartex.core.review import drafts

        return drafts.edit(text, path, change, self._context({}))

    def do_edit_diagram(self, files: Files, text: str, change: JsonObject) -> JsonObject:
        """Return a draft's text with a node or an edge added or removed."""
        from cartex.core.review import drafts

        return drafts.edit_diagram(text, change, self._context({})).to_json()

    def do_draft_schema(self, files: Files, shape: str) -> JsonObject:
        """Return the JSON Schema for the `shape` that a draft's review named."""
        from cartex.core.review import drafts

        return drafts.schema(shape)
