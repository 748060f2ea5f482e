"""The line that each name was stored from, which `run` shows beside the name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neural_cortex.golden.encoders import NO_ENCODER, Encoder, ItemEncoder, WordEncoder
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.patterns import GAP, Patterns
from neural_cortex.golden.state import State

from ..readers.delimited import as_line

_ODD_CONSTANT = np.uint64(0x9E3779B97F4A7C15)


class Lines:
    """A name that was stored with no line, or from a row of bare features, is shown as its pattern.

    Lines are saved beside the encoder. Each has a checksum of its pattern, since a program that knows
    nothing of lines may forget a name and store another pattern under it.
    """

    def __init__(
        self, state: State | None, offered: Patterns, texts: Sequence[str | None], encoder: Encoder | None
    ) -> None:
        """`texts` has the line of each pattern that is `offered`, or None."""
        names = state.contents["names"].tolist() if state else []
        self._patterns = (patterns_of(state.contents) if state else Patterns.empty(0), offered)
        self._texts = (_saved_texts(state) if state else [], texts)
        self._sources = {name: (0, row) for row, name in enumerate(names)}
        self._encoder = encoder
        self._words = list(encoder.vocabulary) if isinstance(encoder, WordEncoder) else None
        self._shown: dict[int, str] = {}

    def stored(self, name: int, row: int) -> None:
        """From now on `name` holds the pattern that was offered in `row`."""
        self._sources[name] = (1, row)
        self._shown.pop(name, None)

    def of(self, name: int) -> str | None:
        if name not in self._shown and name in self._sources:
            part, row = self._sources[name]
            self._shown[name] = self._texts[part][row] or self._spelled(self._patterns[part], row)
        return self._shown.get(name)

    def saved_with_encoder(self, state: State) -> dict[str, Any] | None:
        """The encoder's saved form, with the lines of the names that `state` holds."""
        saved = self._encoder.to_json() if self._encoder else None
        if not any(map(any, self._texts)):
            return saved
        lines = []
        for name, checksum in zip(state.contents["names"].tolist(), _checksums(state), strict=True):
            part, row = self._sources[name]
            if text := self._texts[part][row]:
                lines.append([name, checksum, text])
        return {**(saved or NO_ENCODER), "lines": lines} if lines else saved

    def _spelled(self, patterns: Patterns, row: int) -> str:
        features = patterns.features[patterns.offsets[row] : patterns.offsets[row + 1]].tolist()
        if not self._words:
            return ",".join(map(str, features)).replace(str(GAP), "").rstrip(",")
        words = [self._words[each] if each < len(self._words) else str(each) for each in features]
        return as_line(words) if isinstance(self._encoder, ItemEncoder) else " ".join(words)


def _saved_texts(state: State) -> list[str | None]:
    try:
        saved = {
            (name, checksum): str(text) for name, checksum, text in (state.encoder or {}).get("lines", ())
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"the saved list of lines is damaged ({error})") from None
    names = state.contents["names"].tolist()
    return [*map(saved.get, zip(names, _checksums(state), strict=True))] if saved else [None] * len(names)


def _checksums(state: State) -> list[int]:
    """For each pattern, the sum of a hash of each of its features and that feature's place."""
    patterns = patterns_of(state.contents)
    mixed = ((patterns.places << 32) + patterns.features + 1).astype(np.uint64) * _ODD_CONSTANT
    mixed ^= mixed >> 32
    mixed *= _ODD_CONSTANT
    mixed >>= 32
    totals = np.append(np.uint64(0), np.cumsum(mixed))
    return list(np.diff(totals[patterns.offsets]).astype(np.uint32).tolist())
