"""nDCG@10 with linear gains, beside bm25s and lunr.

    python tests/benchmarks/relevance.py FOLDER...

A folder holds docs.jsonl, queries.jsonl and qrels.tsv, or a SMART collection: *.ALL, *.QRY, *.REL.
"""

import json
import math
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import cartex


def smart_records(path):
    for record in re.split(r"(?m)^\.I ", path.read_text())[1:]:
        number, *parts = re.split(r"(?m)^\.([A-Z]) *$", record)
        fields = dict(zip(parts[::2], parts[1::2], strict=True))
        yield {"id": number.strip(), "title": fields.get("T", ""), "text": fields.get("W", "")}


def load(folder):
    """(documents, query id -> text, query id -> document id -> gain)."""
    gains = defaultdict(dict)
    if (folder / "docs.jsonl").exists():
        documents, queries = (
            [*map(json.loads, (folder / f"{n}.jsonl").read_text().splitlines())]
            for n in ("docs", "queries")
        )
        for query, document, grade in map(
            str.split, (folder / "qrels.tsv").read_text().splitlines()[1:]
        ):
            gains[query][document] = int(grade)
    else:
        documents, queries = (
            list(smart_records(next(folder.glob(f"*.{end}")))) for end in ("ALL", "QRY")
        )
        for query, document, *_ in map(
            str.split, next(folder.glob("*.REL")).read_text().strip().splitlines()
        ):
            gains[query][document] = 1
    return documents, {q["id"]: q["text"] for q in queries if q["id"] in gains}, gains


def ndcg(search, queries, gains):
    def dcg(found):
        return sum(gain / math.log2(rank + 2) for rank, gain in enumerate(found[:10]))

    return statistics.mean(
        dcg([gains[q].get(name, 0) for name in search(text)])
        / dcg(sorted(gains[q].values(), reverse=True))
        for q, text in queries.items()
    )


def with_cartex(documents):
    index = cartex.SearchIndex.from_documents(documents)
    return lambda text: [hit.id for hit in index.search(text)]


def whole_text(document):
    """bm25s has no fields. Where the text repeats the title, that weights it, and scores better."""
    return f"{document['title']} {document.get('description', '')} {document['text']}"


def with_bm25s(documents):
    import bm25s
    import snowballstemmer

    options = {
        "stopwords": "en",
        "stemmer": snowballstemmer.stemmer("english").stemWords,
        "show_progress": False,
    }
    index = bm25s.BM25()
    index.index(
        bm25s.tokenize([whole_text(d) for d in documents], **options),
        show_progress=False,
    )
    return lambda text: [
        documents[i]["id"]
        for i in index.retrieve(bm25s.tokenize(text, **options), k=10, show_progress=False)[0][0]
    ]


def with_lunr(documents):
    from lunr import lunr

    index = lunr(ref="id", fields=("title", "text"), documents=documents)
    return lambda text: [hit["ref"] for hit in index.search(re.sub(r"\W+", " ", text).strip())[:10]]


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        documents, queries, gains = load(folder)
        scores = (
            f"{e.__name__[5:]} {ndcg(e(documents), queries, gains):.3f}"
            for e in (with_cartex, with_bm25s, with_lunr)
        )
        print(f"{folder.name} ({len(queries)} queries):", ", ".join(scores))
