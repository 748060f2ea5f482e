"""Lines of text as sets of features, by a vocabulary that grows or by a hash."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any, Self

from ..errors import InputError
from ..index.config import MAX_COLUMNS

_TOKEN = re.compile(r"[^\s,;]+")
_BREAK = re.compile(r"[,;—―、。،؛\u200b]|-{2,}|\.{2,}")
_PLAIN_MARKS = str.maketrans("‘’‛′`‐‒–−", "'''''----")
_MARKUP = "<>|~"
_MEANINGFUL = "#%@"
"""These tell `C#` from `C` and `5%` from `5`, so they stay on a word."""
_COMMON_PUNCTUATION = ".:!?\"'`()[]{}“”‘’«»"


def fold(text: str) -> str:
    """The form in which words, categories and column names are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_words(line: str) -> list[str]:
    """Words without their case or the punctuation around them, with one form of apostrophe and hyphen."""
    # Two stand-ins for the apostrophe: folding would make a space of the first, and the second is a letter.
    tokens = fold(line.replace("´", "'").replace("ʼ", "'")).split()
    return list(chain.from_iterable(map(_words_in, tokens)))


@lru_cache(maxsize=1 << 16)
def _words_in(token: str) -> tuple[str, ...]:
    if token.isalnum():
        return (token,)
    return tuple(filter(None, map(_trimmed, _BREAK.split(token.translate(_PLAIN_MARKS)))))


def _trimmed(text: str) -> str:
    """`text` without invisible characters or the punctuation at its ends. A number keeps its minus sign."""
    text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    marks = "".join(char for char in set(text) if unicodedata.category(char)[0] == "P") + _MARKUP
    if not text.strip(marks):
        return ""
    marks = "".join(set(marks).difference(_MEANINGFUL))
    word = text.strip(marks)
    return f"-{word}" if word[0].isdigit() and text.partition(word)[0].endswith("-") else word


def _split_at_common_punctuation(line: str) -> list[str]:
    return [word for token in _TOKEN.findall(fold(line)) if (word := token.strip(_COMMON_PUNCTUATION))]


_SPLITTERS = {"unicode": split_words, "common": _split_at_common_punctuation}
"""A saved encoder names its rule, since its stored sets hold the words that this rule gave."""


class WordEncoder:
    """Gives each word a column, or with `group` 2 or 3 each pair or triplet of neighbouring words.

    A learned word takes the next free column. A query's unseen words borrow free columns, where no name
    is stored, so they count toward its size and match nothing. A word that finds no free column shares one,
    chosen by CRC-32, and is noted in `shared`. With `hashed`, all words do that, and no vocabulary is kept.

    A word keeps its column when the index is later given more: `hashed_over` is the number of columns that
    words were first hashed over, and `lodgers` are the learned words that had to share one.
    """

    kind = "words"

    def __init__(self, vocabulary: Iterable[str] = (), *, group: int = 1, hashed: bool = False) -> None:
        if group not in (1, 2, 3):
            raise InputError(f"group must be 1, 2 (pairs) or 3 (triplets), not {group!r}")
        self.vocabulary = {word: feature for feature, word in enumerate(vocabulary)}
        self.group = group
        self.hashed = hashed
        self.punctuation = "unicode"
        self.hashed_over: int | None = None
        self.lodgers: dict[str, int] = {}
        self.shared: set[str] = set()

    def terms(self, line: str) -> list[str]:
        """The line's distinct words or groups, in order. A line shorter than a group is one term."""
        words = _SPLITTERS[self.punctuation](line)
        if self.group > 1 and words:
            starts = range(max(len(words) - self.group + 1, 1))
            words = [" ".join(words[start : start + self.group]) for start in starts]
        return list(dict.fromkeys(words))

    def encode(self, lines: Iterable[str], *, learn: bool, columns: int | None = None) -> list[list[int]]:
        """A set of features per line. `columns` is the index's; None takes as many as the words need."""
        return self.encode_terms(map(self.terms, lines), learn=learn, columns=columns)

    def encode_terms(self, rows: Iterable[list[str]], *, learn: bool, columns: int | None) -> list[list[int]]:
        if self.hashed:
            if columns is None:
                raise InputError("hashing words needs the index's number of columns")
            self.hashed_over = self.hashed_over or columns
        if columns is not None and columns < (needed := self.hashed_over or len(self.vocabulary)):
            raise InputError(f"[index] columns must be at least {needed:,} for the saved encoder")
        columns = self.hashed_over or columns
        return [self._features(terms, learn, columns) for terms in rows]

    def _features(self, terms: list[str], learn: bool, columns: int | None) -> list[int]:
        features = []
        free = len(self.vocabulary)
        for term in terms:
            if (feature := self.vocabulary.get(term, self.lodgers.get(term))) is not None:
                features.append(feature)
            elif columns is not None and (self.hashed or free >= columns):
                features.append(zlib.crc32(term.encode()) % columns)
                self.shared.add(term)
                if learn and not self.hashed:
                    self.lodgers[term] = features[-1]
            else:
                features.append(free)
                if learn:
                    self.vocabulary[term] = free
                free += 1
        return features

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "vocabulary": list(self.vocabulary),
            "group": self.group,
            "hashed": self.hashed,
            "punctuation": self.punctuation,
            "hashed_over": self.hashed_over,
            "lodgers": dict(self.lodgers),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        encoder = cls(saved["vocabulary"], group=saved["group"], hashed=saved["hashed"])
        encoder.hashed_over, encoder.lodgers = saved["hashed_over"], dict(saved["lodgers"])
        size = 1 if encoder.hashed_over is None else encoder.hashed_over
        numbers = (size, *encoder.lodgers.values())
        whole = all(type(number) is int and 0 <= number <= MAX_COLUMNS for number in numbers)
        texts = all(isinstance(word, str) for word in encoder.vocabulary)
        if not (whole and texts and len(encoder.vocabulary) == len(saved["vocabulary"])):
            raise InputError(f"the saved {cls.kind} are damaged")
        encoder.punctuation = saved.get("punctuation", "common")
        if encoder.punctuation not in _SPLITTERS:
            raise InputError(f"the saved words were split by an unknown rule, {encoder.punctuation!r}")
        return encoder
