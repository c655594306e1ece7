"""What the pages can ask of the core. It gives the core the browser's clock and Ed25519."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.reading import SQLITE_MAGIC, read_artifact
from cartex.core.base.findings import CartexError, Refused
from cartex.core.base.messages import visible
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode, decode_any, is_binary
from cartex.core.reports import plain
from cartex.core.review.inspect import inspect
from cartex.core.review.lint import lint
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.core.verify import load, load_cartridge, verify

if TYPE_CHECKING:
    from cartex.core.search.index import SearchIndex

Files = dict[str, bytes]
_SHOWN = 500_000  # Characters of one file.


class _FilesNeeded(Exception):
    pass


class Bridge:
    def __init__(self, equation_holds: Callable[[str, str, str], bool]) -> None:
        self._equation_holds = equation_holds
        self._index_files: Files = {}
        self._indexes: dict[str, SearchIndex] = {}

    def call(self, operation: str, files: Any, options: str) -> str:
        """Run one operation on named byte arrays. The answer is JSON: a result, or an error."""
        named = {name: data.to_bytes() for name, data in files}
        try:
            return json.dumps(
                {"result": getattr(self, f"do_{operation}")(named, **json.loads(options))}
            )
        except CartexError as problem:
            return json.dumps({"error": str(problem)})

    def _ed25519(self, key: bytes, message: bytes, signature: bytes) -> bool:
        challenge = hashlib.sha512(signature[:32] + key + message).hexdigest()
        return self._equation_holds(key.hex(), signature.hex(), challenge)

    def _context(self, files: Files) -> Context:
        policy = TrustPolicy.parse(files.get("trust"), files.get("signer"))
        if "status" in files:
            policy = replace(policy, status_lists=(jsontext.parse_object(files["status"]),))
        return Context(datetime.now(UTC), self._ed25519, policy)

    def do_verify(self, files: Files) -> JsonObject:
        return verify(files["artifact"], self._context(files)).to_json()

    def do_lint(self, files: Files) -> JsonObject:
        return lint(files["artifact"], self._context(files)).to_json()

    def do_records(self, files: Files, **options: Any) -> list[JsonObject]:
        """`capsule inspect`, on every file whose name is a number."""
        from cartex.core.oacs.records_report import inspect_records

        inputs = [data for name, data in files.items() if name.isdigit()]
        reports = inspect_records(inputs, self._context(files), **options)
        return [report.to_json() | {"sections": plain(report.sections())} for report in reports]

    def do_check(self, files: Files, **options: Any) -> JsonObject:
        from cartex.core.artifacts.plan.check import check_plan

        return check_plan(files["artifact"], self._context(files), **options).to_json()

    def do_search(
        self, files: Files, top: str, query: str, limit: int, include: list[str]
    ) -> JsonObject:
        """Hits; or the files to fetch, all at once, before asking again with them."""
        from cartex.core.search import layout
        from cartex.core.search.index import SearchIndex

        def at_hand(names: list[str]) -> list[bytes]:
            if missing := [name for name in names if name not in self._index_files]:
                raise _FilesNeeded(missing)
            return [self._index_files.pop(name) for name in names]

        self._index_files |= files
        try:
            if top not in self._indexes:
                self._indexes[top] = SearchIndex(top, at_hand)
            return {
                "hits": [
                    hit.to_json()
                    for hit in self._indexes[top].search(query, limit, include=include)
                ]
            }
        except _FilesNeeded as needed:
            return {"needs": {name: layout.file_path(name) for name in needed.args[0]}}

    def do_inspect(self, files: Files) -> JsonObject:
        inspection = inspect(files["artifact"], self._context(files))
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

    def do_role(self, files: Files) -> str:
        """What a dropped file is for: trust, signer, status, records or artifact."""
        data = files["artifact"]
        if data.startswith(SQLITE_MAGIC):
            return "artifact"
        with suppress(Refused):
            if decode(data).lstrip().startswith("-----BEGIN"):
                return "signer"
            value = jsontext.parse(data, allow_nan=True)
            if isinstance(value, dict) and {"schemaVersion", "nodes", "steps"} & value.keys():
                return (
                    "trust"
                    if str(value.get("schemaVersion")).startswith("acx.trust-registry/")
                    else "artifact"
                )
            from cartex.core.level.status import is_status_list
            from cartex.core.oacs.records import find_records

            if is_status_list(value):
                return "status"
            return "records" if list(find_records(value)) else "artifact"
        return "artifact"

    def do_part(self, files: Files, name: str) -> str:
        _, cartridge = load_cartridge(files["artifact"], self._context({}))
        data = next(data for part, data in cartridge.parts() if part == name)
        return (
            f"Binary, {len(data):,} bytes."
            if is_binary(data)
            else visible(decode_any(data)[:_SHOWN])
        )

    def do_find(self, files: Files, query: str) -> list[JsonObject]:
        from cartex.core.search import corpus
        from cartex.core.search.index import SearchIndex

        artifact = load(files["artifact"], self._context({})).artifact
        key = f"inside {artifact.digest}"
        if key not in self._indexes:
            self._indexes[key] = SearchIndex.from_documents(corpus.inside(artifact))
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

    def do_draft_schema(self, files: Files, shape: str) -> JsonObject:
        """Return the JSON Schema for the `shape` that a draft's review named."""
        from cartex.core.review import drafts

        return drafts.schema(shape)
