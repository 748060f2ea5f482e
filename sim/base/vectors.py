"""Command words, with the result words that the golden model answers."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import Layout, Words, is_last


class Vectors(NamedTuple):
    commands: Words
    results: Words

    @classmethod
    def joined(cls, config: Config, batches: Iterable["Vectors"]) -> Self:
        nothing = config.command_layout.pack(0, {}), config.result_layout.pack(0, {})
        return cls(*map(np.concatenate, zip(nothing, *batches, strict=True)))

    def describe(self, config: Any, position: int, results: Words) -> tuple[Any, Any]:
        """The operation at `position` and its answer in `results`, in a form that JSON can print."""
        return (
            beats_at(config.command_layout, self.commands, position),
            beats_at(config.result_layout, results, position),
        )


def words_between(words: Words, start: int, stop: int | None) -> Words:
    """The beats of the operations, or of the results, from `start` up to `stop`."""
    bounds = np.append(0, np.flatnonzero(is_last(words)) + 1)
    return words[bounds[start] : None if stop is None else bounds[stop]]


def beats_at(layout: Layout, words: Words, position: int) -> list[dict[str, Any]]:
    fields = layout.unpack(words_between(words, position, position + 1))
    shown = {name: values.tolist() for name, values in fields.items() if layout[name].width}
    return [dict(zip(shown, beat, strict=True)) for beat in zip(*shown.values(), strict=True)]


def first_difference(expected: Words, actual: Words) -> int | None:
    """The position of the first result that differs, or None if all are equal."""
    if np.array_equal(expected, actual):
        return None
    shared = min(len(expected), len(actual))
    beat = np.append((expected[:shared] != actual[:shared]).any(axis=1), True).argmax()
    return int(is_last(expected[: min(beat, len(expected) - 1)]).sum())
