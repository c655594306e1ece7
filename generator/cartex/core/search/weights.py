"""Define how much each way of matching counts, and how much a term's rarity does. It does no I/O.

An index's top file carries these numbers, so that the site's script can add up a score without
having a formula or a constant of its own.
"""

import math

from cartex.core.parsing.jsontext import JsonObject

WORD = 1.0
PREFIX = 0.8
"""A word that the query's unfinished last word starts."""
PREFIX_OF_KNOWN_WORD = 0.4
"""The same, if the last word is also a whole word that some document has."""
TYPO = 0.6
PAIR = 0.25
"""Two words that are neighbours in the query, and in a document's name or description."""
IDENTIFIER = 0.75
"""An identifier such as `node.js`, and each of its parts."""
_SIGNIFICANT_BITS = 5


def rarity(documents: int, with_term: int) -> float:
    """Return BM25's inverse document frequency, which is higher the fewer documents have a term.

    A large `with_term` is rounded down by up to 6%, which keeps the table of all the values short.
    """
    dropped_bits = _dropped_bits(with_term)
    with_term = with_term >> dropped_bits << dropped_bits
    return round(math.log(1 + (documents - with_term + 0.5) / (with_term + 0.5)), 5)


def published(documents: int) -> JsonObject:
    """Return the weights and the table of rarities, as the top file of an index has them."""
    steps = (n for n in range(documents + 1) if n % (1 << _dropped_bits(n)) == 0)
    return {
        "word": WORD,
        "prefix": PREFIX,
        "prefixOfKnownWord": PREFIX_OF_KNOWN_WORD,
        "typo": TYPO,
        "pair": PAIR,
        "identifier": IDENTIFIER,
        "rarities": [[with_term, rarity(documents, with_term)] for with_term in steps],
    }


def _dropped_bits(number: int) -> int:
    return max(0, number.bit_length() - _SIGNIFICANT_BITS)
