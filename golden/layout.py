"""Word layouts: the one definition of a stream's bits, for NumPy, Amaranth, datasheets and headers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

LIMB_BITS = 32

Words = NDArray[np.uint32]
"""Stream beats, shaped (beats, limbs), least significant limb first."""


@dataclass(frozen=True)
class Field:
    """An unsigned field of 0 to 32 bits, or with `count` an array of them. A width of 0 leaves it out."""

    name: str
    width: int
    meaning: str
    count: int | None = None

    @property
    def bits(self) -> int:
        return self.width * (1 if self.count is None else self.count)


LAST = Field("last", 1, "1 on the final beat of an operation or of its result")


class Layout:
    """Fields packed upward from bit 0, which is always `last`: all that a back end needs to know."""

    def __init__(self, *fields: Field) -> None:
        self.fields = (LAST, *fields)
        self.width = sum(field.bits for field in self.fields)
        self.limbs = -(-self.width // LIMB_BITS)

    def __iter__(self) -> Iterator[tuple[Field, int]]:
        """Each field with the position of its lowest bit."""
        offset = 0
        for field in self.fields:
            yield field, offset
            offset += field.bits

    def __getitem__(self, name: str) -> Field:
        return {field.name: field for field in self.fields}[name]

    def pack(self, beats: int, values: Mapping[str, ArrayLike]) -> Words:
        """Fields left out are 0. A value that does not fit is an error, never truncated."""
        limbs = np.zeros((self.limbs, beats), np.uint32)
        offsets = {field.name: offset for field, offset in self}
        for name, given in values.items():
            field, value = self[name], np.asarray(given)
            if value.size and (value.min() < 0 or int(value.max()) >> field.width):
                raise ValueError(f"a value does not fit the {field.width} bits of field {name!r}")
            shape = (beats,) if field.count is None else (beats, field.count)
            elements = np.atleast_2d(np.broadcast_to(value.astype(np.uint32), shape).T)
            for index, element in enumerate(elements if field.width else ()):
                limb, shift = divmod(offsets[name] + index * field.width, LIMB_BITS)
                limbs[limb] |= element << shift
                if shift + field.width > LIMB_BITS:
                    limbs[limb + 1] |= element >> (LIMB_BITS - shift)
        return np.ascontiguousarray(limbs.T)

    def unpack(self, words: Words) -> dict[str, NDArray[np.int64]]:
        """Each field as an array of shape (beats,), or (beats, count)."""
        values = {}
        for field, offset in self:
            elements = np.zeros((1 if field.count is None else field.count, len(words)), np.int64)
            for index, element in enumerate(elements if field.width else ()):
                limb, shift = divmod(offset + index * field.width, LIMB_BITS)
                bits = words[:, limb] >> shift
                if shift + field.width > LIMB_BITS:
                    bits |= words[:, limb + 1] << (LIMB_BITS - shift)
                element[:] = bits & ((1 << field.width) - 1)
            values[field.name] = elements[0] if field.count is None else elements.T
        return values


def is_last(words: Words) -> NDArray[np.bool_]:
    return (words[:, 0] & 1).astype(bool)


def to_integers(words: Words) -> list[int]:
    """Each beat as one Python integer, which is how Amaranth's simulator and cocotb take it."""
    return [int.from_bytes(word.tobytes(), "little") for word in words.astype("<u4")]


def from_integers(beats: Sequence[int], limbs: int) -> Words:
    data = b"".join(beat.to_bytes(4 * limbs, "little") for beat in beats)
    return np.frombuffer(data, "<u4").astype(np.uint32).reshape(len(beats), limbs)
