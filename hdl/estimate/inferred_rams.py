"""What Yosys's `synth_xilinx` makes of a portable memory, by the costs in its own libraries."""

from functools import cache
from typing import NamedTuple

from ..devices.tiling import SHAPES_OF_18_KBIT, RamShape

_BLOCK_COSTS = {1: 129, 2: 257, 4: 513}
"""For a block of 18 kbit, one of 36, and a cascade of two of those."""
_LUT_RAM_SHAPES = ((6, 32), (3, 64))
_LUTS_PER_LUT_RAM = 4


class InferredRam(NamedTuple):
    cost: float
    block_rams: int = 0
    """In blocks of 18 kbit."""
    luts: int = 0
    multiplexers: int = 0
    """Two-way, one-bit multiplexers on the read data."""


def _in_blocks(ram: RamShape, size: int, width: int, depth: int) -> InferredRam:
    """Stacked parts can share a block side by side, because each byte has its own write enable."""
    stacked, byte = -(-ram.depth // depth), min(width, 9)
    blocks = -(-stacked * -(-ram.width // byte) * byte // width)
    return _with_multiplexers(ram, stacked, InferredRam(blocks * _BLOCK_COSTS[size], blocks * size))


def _in_luts(ram: RamShape, width: int, depth: int) -> InferredRam:
    stacked, beside = -(-ram.depth // depth), -(-ram.width // width)
    cost = stacked * (beside + 7 * ram.width / width)
    return _with_multiplexers(ram, stacked, InferredRam(cost, luts=_LUTS_PER_LUT_RAM * stacked * beside))


def _with_multiplexers(ram: RamShape, stacked: int, cells: InferredRam) -> InferredRam:
    multiplexers = (stacked - 1) * ram.width
    decoders = stacked if stacked > 1 else 0
    return cells._replace(cost=cells.cost + (multiplexers + decoders) / 2, multiplexers=multiplexers)


@cache
def inferred(ram: RamShape) -> InferredRam:
    shapes = [(size, width, size * depth) for width, depth in SHAPES_OF_18_KBIT for size in (1, 2)]
    shapes += [(2, 72, 512), (4, 1, 65536)]
    return min(
        *(_in_blocks(ram, *shape) for shape in shapes), *(_in_luts(ram, *shape) for shape in _LUT_RAM_SHAPES)
    )
