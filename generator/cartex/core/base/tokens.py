"""Estimate how many tokens a language model needs for a text, without using any tokenizer."""

import math
import re

UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    r"\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
)
"""The scripts that are not split into words at spaces, as ranges for a regex character class.

They are Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean.
"""

_PIECE = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\S")


def estimate_tokens(text: str) -> int:
    """Return the estimated number of tokens in `text`.

    A word costs one token for every six characters, or for every three if it isn't all ASCII. Each
    punctuation mark, and each character of an `UNSPACED` script, costs one.
    """
    return sum(
        math.ceil(len(piece) / (6 if piece.isascii() else 3)) for piece in _PIECE.findall(text)
    )
