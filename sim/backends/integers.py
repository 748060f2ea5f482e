"""Stream beats as Python integers, which is how Amaranth's simulator and cocotb take them."""

from collections.abc import Sequence

import numpy as np

from neural_cortex.golden.layout import Words


def to_integers(words: Words) -> list[int]:
    return [int.from_bytes(word.tobytes(), "little") for word in words.astype("<u4")]


def from_integers(beats: Sequence[int], limbs: int) -> Words:
    data = b"".join(beat.to_bytes(4 * limbs, "little") for beat in beats)
    return np.frombuffer(data, "<u4").astype(np.uint32).reshape(len(beats), limbs)
