"""Text values as codes: the categories of a column, and the labels of a classifier."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .text import fold

_POINT_ZERO = re.compile(r"(-?\d+)[.,]0+")
_CASE_IS_CODE = re.compile(r"(?i).|(?:([a-z])\1)+")  # a single letter, or a genotype such as Aa


def spelling(text: str) -> str:
    """The text, with the differences that nobody means taken out: 3.0 is 3, and é is é."""
    whole = _POINT_ZERO.fullmatch(text)
    return whole[1] if whole else unicodedata.normalize("NFC", text)


def loosely(text: str) -> str:
    """The same for `Red`, `red` and `red.`"""
    return fold(spelling(text)).removesuffix(".")


def by_frequency(texts: Iterable[str]) -> list[str]:
    """The distinct spellings, commonest first; an empty text is none."""
    counts: Counter[str] = Counter()
    for text, count in Counter(texts).items():
        if text:
            counts[spelling(text)] += count
    return sorted(counts, key=lambda text: (-counts[text], text))


def codes_of(texts: Iterable[str], known: Iterable[str]) -> NDArray[np.int64]:
    """Each text's place among `known`, by its spelling or else loosely; -1 if it is empty or unknown."""
    exact = {text: code for code, text in enumerate(known)}
    loose = {loosely(text): code for text, code in reversed(exact.items())}
    texts = list(texts)
    codes = {text: exact.get(spelling(text), loose.get(loosely(text), -1)) for text in set(texts) if text}
    return np.array([codes.get(text, -1) for text in texts], np.int64)


def categories_of(texts: Iterable[str], known: Sequence[str] = ()) -> list[str]:
    """`known`, and then like `by_frequency`. Loose matches are one category, unless their case is a code."""

    def key(text: str) -> str:
        return text if _CASE_IS_CODE.fullmatch(text) else loosely(text)

    seen = set(map(key, known))
    new: dict[str, str] = {}
    for text in by_frequency(texts):
        new.setdefault(key(text), text)
    return [*known, *(text for alike, text in new.items() if alike not in seen)]


@dataclass(frozen=True)
class CategoryColumn:
    """Categories lie `spacing` levels apart, so a radius below that never blurs one into the next."""

    name: str
    categories: tuple[str, ...]
    spacing: int = 1

    def __post_init__(self) -> None:
        texts = all(isinstance(category, str) for category in self.categories)
        if not texts or type(self.spacing) is not int or self.spacing < 1:
            raise InputError(f"column {self.name!r} needs text categories and a whole spacing of 1 or more")

    @property
    def levels(self) -> int:
        return max(len(self.categories) - 1, 0) * self.spacing + 1

    def encode(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """Levels, and -1 for an empty cell or an unseen category."""
        return np.maximum(codes_of(texts, self.categories) * self.spacing, -1)
