"""An Exchange's search index: the current version of each artifact, and the manual."""

import json
from dataclasses import replace
from datetime import datetime

from cartex.core.search import layout
from cartex.core.search.documents import Document
from cartex.core.search.indexing import write_index
from cartex.exchange.output import Output
from cartex.exchange.shell import ASSETS
from cartex.registry.survey import Survey


def write_search_index(found: Survey, output: Output) -> str:
    """Artifacts go in the order that they first appeared, so a new one disturbs the fewest files."""
    documents = _manual()

    def first_seen(series: tuple[str, str, str]) -> tuple[datetime, tuple[str, str, str]]:
        return min(
            datetime.fromisoformat(str(found.listings[at].report.signed_at))
            for at in found.versions[series]
        ), series

    for series in sorted(found.versions, key=first_seen):
        for at in dict.fromkeys([found.current(series), found.versions[series][0]]):
            document = found.listings[at].document
            profile = found.listings[at].profile
            if profile and profile.level:
                document = replace(document, about=document.about | {"level": profile.level.tier})
            documents.append(
                replace(
                    document, about=document.about | {"status": found.ledger.lifecycle(at).status}
                )
            )

    def store(name: str, data: bytes) -> None:
        if layout.file_path(name) not in output.entries:
            output.write(layout.file_path(name), data)

    return write_index(documents, store)


def _manual() -> list[Document]:
    return [
        Document(page["url"], page["title"], body=(("", page["text"]),), about={"kind": "manual"})
        for page in json.loads((ASSETS / "manual.json").read_bytes())
    ]
