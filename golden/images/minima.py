"""Min-hashing: of all the codes that hash to a region, keep the one of least rank."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .window import Pictures, Tap, window

RANK_BITS = 20
NO_RANK = 1 << RANK_BITS

_HALF = 15  # A code is hashed by two table look-ups.


@dataclass(frozen=True)
class Family:
    """A kind of code: the pixels at up to 30 `taps`, hashed to one of 2 ** `region_bits` regions."""

    name: str
    taps: tuple[Tap, ...]
    region_bits: int

    @property
    def regions(self) -> int:
        return 1 << self.region_bits

    @cached_property
    def hash_rows(self) -> list[int]:
        """A code's hash is the XOR of its set bits' rows. The region is below the rank in that hash."""
        digests = (hashlib.sha256(f"{self.name} {bit}".encode()).digest() for bit in range(len(self.taps)))
        return [int.from_bytes(digest) % (self.regions << RANK_BITS) for digest in digests]

    @cached_property
    def hash_tables(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        return _hash_table(self.hash_rows[:_HALF]), _hash_table(self.hash_rows[_HALF:])


def minima(pictures: Pictures, family: Family) -> NDArray[np.int32]:
    """Each picture's least rank in each region, or `NO_RANK`.

    A code that only one pixel has seldom survives a shift, so it counts when the next pixel repeats it.
    """
    codes = window(pictures, family.taps).reshape(len(pictures), -1)
    steady = np.zeros(codes.shape, bool)
    steady[:, 1:] = codes[:, 1:] == codes[:, :-1]
    steady[:, 1:] &= ~steady[:, :-1]  # Later repeats change nothing.
    places = np.flatnonzero(steady & (codes != 0))
    owners, codes = places // codes.shape[1], codes.take(places)

    low, high = family.hash_tables
    hashes = low.take(codes & (1 << _HALF) - 1) ^ high.take(codes >> _HALF)
    least = np.full(len(pictures) * family.regions, NO_RANK, np.int32)
    np.minimum.at(
        least, owners * family.regions + (hashes & family.regions - 1), hashes >> family.region_bits
    )
    return least.reshape(len(pictures), -1)


def _hash_table(rows: list[int]) -> NDArray[np.int32]:
    table = np.zeros(1, np.int32)
    for row in rows:
        table = np.concatenate([table, table ^ row])
    return table
