"""Give a bonus to the search hits that resemble the best hits: pseudo-relevance feedback.

The best hits of a long query tend to share words that the query didn't use. The bonus only reorders
documents that already match, and adds none.

It helps in prose, where a question has many good answers. In a catalog a request has one, and the
bonus would lift that skill's relatives above it, so `suits` tells the two apart. This module only
computes on what it is given.
"""

import math
from collections.abc import Sequence

from cartex.core.search.documents import Document

MIN_QUERY_TERMS = 5
"""A query with fewer distinct terms gets no feedback."""
REORDERED_HITS = 30
"""This many of the first hits can get a bonus."""
WEIGHT = 2.0
"""The greatest possible bonus, as a multiple of the best score."""
_REFERENCE_HITS = 5
"""Each hit is compared with the average of this many of the first hits."""


def suits(documents: Sequence[Document]) -> bool:
    """Return whether most of `documents` are prose. An entry of a catalog has a description."""
    return 2 * sum(not document.description for document in documents) > len(documents)


def bonuses(scores: list[float], vectors: list[dict[str, int]]) -> list[float]:
    """Return each hit's bonus, given the hits' scores and term weights in ranked order."""
    unit_vectors = [_unit_vector(vector) for vector in vectors]
    centroid = _weighted_average(
        unit_vectors[:_REFERENCE_HITS], [score**2 for score in scores[:_REFERENCE_HITS]]
    )
    greatest_bonus = WEIGHT * max(scores, default=0)
    return [greatest_bonus * _dot_product(vector, centroid) for vector in unit_vectors]


def _unit_vector(vector: dict[str, int]) -> dict[str, float]:
    length = math.sqrt(sum(value * value for value in vector.values())) or 1
    return {term: value / length for term, value in vector.items()}


def _weighted_average(vectors: list[dict[str, float]], weights: list[float]) -> dict[str, float]:
    total = sum(weights) or 1
    average: dict[str, float] = {}
    for vector, weight in zip(vectors, weights, strict=True):
        for term, value in vector.items():
            average[term] = average.get(term, 0) + value * weight / total
    return average


def _dot_product(one: dict[str, float], other: dict[str, float]) -> float:
    return math.fsum(value * other.get(term, 0) for term, value in one.items())
