"""Full-text search, for an Exchange's index and for the text inside an artifact.

It matches words, and ranks documents with BM25F, the usual formula for text that has several
fields. It works in memory: the caller stores and fetches the files of an index.

Start at `index`, whose `SearchIndex` answers queries. `corpus` turns artifacts into `documents`,
`analysis` and `stemming` turn their text into terms, and `indexing` writes the files that `layout`
describes. A search goes through `query`, `facets`, `reader`, `matching` and `weights`. In prose,
`feedback` then reorders the best `hits` by the words that they share, and `snippets` quotes them.

`choosing` decides whether one hit clearly wins, and `routing` reports that for skills.
`catalog_check` finds the skills that are too alike, or that miss the examples which `triggers`
reads. `passages` splits text for use in a prompt.
"""

__all__ = [
    "analysis",
    "catalog_check",
    "choosing",
    "corpus",
    "documents",
    "facets",
    "feedback",
    "hits",
    "index",
    "indexing",
    "layout",
    "matching",
    "passages",
    "query",
    "reader",
    "routing",
    "snippets",
    "stemming",
    "triggers",
    "weights",
]
