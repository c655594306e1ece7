"""A model-free estimate of how many tokens a text costs."""

import math
import re

UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    r"\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
)
"""For a character class: Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean."""

_PIECE = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\S")


def estimate_tokens(text: str) -> int:
    """One for each sign or unspaced character, and for every six ASCII or three other letters."""
    return sum(
        math.ceil(len(piece) / (6 if piece.isascii() else 3)) for piece in _PIECE.findall(text)
    )
