"""Where each `Ram` of a design goes on a device. Builds and estimates both use this, so they agree."""

from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

from .board import Board
from .chips import Chip

Shapes = tuple[tuple[int, int], ...]
"""The (width, depth) pairs that one block can take, narrowest first."""

SHAPES_OF_18_KBIT: Shapes = ((1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512))
_SHAPES_OF_4_KBIT: Shapes = ((2, 2048), (4, 1024), (8, 512), (16, 256))
SPRAM_SHAPES: Shapes = ((16, 16384),)

_DEEPEST_ROM_IN_LOGIC = 64
MULTIPLEXER_LEVELS = 2
"""Blocks are stacked at most four deep, unless the depth itself needs more."""


def block_shapes(chip: Chip) -> Shapes:
    if chip.family == "ice40":
        return _SHAPES_OF_4_KBIT
    # On a GW5A, nextpnr makes two blocks of one that is 36 bits wide.
    return SHAPES_OF_18_KBIT[:-1] if chip.is_gw5a else SHAPES_OF_18_KBIT


class RamShape(NamedTuple):
    width: int
    depth: int
    spram_able: bool = False
    """Whether it fits iCE40 SPRAM, which has a single port and no initial contents."""
    read_only: bool = False


class Block(NamedTuple):
    """One block in the shape `port_width` × `port_depth`, of which `width` bits a word are used."""

    width: int
    port_width: int
    port_depth: int


class Beside(NamedTuple):
    """Parts that each hold some bits of every word, lowest bits first."""

    parts: tuple["Tiling", ...]


class Stacked(NamedTuple):
    """Two parts, chosen by the address bit `bit`."""

    bit: int
    low: "Tiling"
    high: "Tiling"


class Tiling(NamedTuple):
    blocks: int
    multiplexers: int
    """Two-way, one-bit multiplexers on the read data."""
    width: int
    form: Block | Beside | Stacked


def tile(shapes: Shapes, width: int, depth: int) -> Tiling:
    """The fewest blocks that hold a memory, and among those the fewest multiplexers."""
    needed = (-(-depth // shapes[0][1]) - 1).bit_length()
    levels = max(MULTIPLEXER_LEVELS, needed)
    # Strips of the widest shape waste nothing, so only the last few need a search.
    widest = shapes[-1][0]
    strips = max(width // widest - 2, 0)
    rest = _best(shapes, width - strips * widest, depth, levels)
    return _beside(*[_best(shapes, widest, depth, levels)] * strips, rest) if strips else rest


def _beside(*parts: Tiling) -> Tiling:
    return Tiling(
        sum(part.blocks for part in parts),
        sum(part.multiplexers for part in parts),
        sum(part.width for part in parts),
        Beside(parts),
    )


@cache
def _best(shapes: Shapes, width: int, depth: int, levels: int) -> Tiling:
    for port_width, port_depth in shapes:
        if width <= port_width and depth <= port_depth:
            return Tiling(1, 0, width, Block(width, port_width, port_depth))
    options = [
        _beside(_best(shapes, strip, depth, levels), _best(shapes, width - strip, depth, levels))
        for strip, _ in reversed(shapes)
        if strip < width
    ]
    if levels and depth > shapes[-1][1]:
        bit = (depth - 1).bit_length() - 1
        low, high = (_best(shapes, width, part, levels - 1) for part in (1 << bit, depth - (1 << bit)))
        multiplexers = low.multiplexers + high.multiplexers + width
        options.append(Tiling(low.blocks + high.blocks, multiplexers, width, Stacked(bit, low, high)))
    return min(options, key=lambda option: (option.blocks, option.multiplexers))


class Placement(NamedTuple):
    kind: Literal["logic", "lut_ram", "block", "spram"]
    tiling: Tiling | None = None

    @property
    def blocks(self) -> int:
        return self.tiling.blocks if self.tiling else 0


def lut_ram_cells(ram: RamShape) -> int:
    """ECP5 and Gowin both make LUT RAM of 16 × 4 cells."""
    return -(-ram.depth // 16) * -(-ram.width // 4)


def _place_alone(chip: Chip, ram: RamShape) -> Placement:
    if ram.width == 0 or ram.depth <= 2 or (not chip.has_lut_ram and ram.width * ram.depth <= 64):
        return Placement("logic")
    if ram.read_only and ram.depth <= _DEEPEST_ROM_IN_LOGIC:
        return Placement("logic")
    tiling = tile(block_shapes(chip), ram.width, ram.depth)
    if chip.has_lut_ram and ram.depth <= 64 and lut_ram_cells(ram) <= 16 * tiling.blocks:
        return Placement("lut_ram")
    return Placement("block", tiling)


def place_rams(board: Board, rams: Iterable[RamShape], reserved_blocks: int = 0) -> list[Placement]:
    """A place for each memory, in order.

    SPRAM goes to those for which it saves the most block RAM. If the blocks then run out, the smallest
    memories move into the fabric.
    """
    rams = list(rams)
    placements = [_place_alone(board.chip, ram) for ram in rams]
    sprams_left = board.capacity.sprams
    in_spram = {
        index: tile(SPRAM_SHAPES, ram.width, ram.depth)
        for index, ram in enumerate(rams)
        if sprams_left and ram.spram_able and placements[index].blocks > 1
    }
    for index in sorted(in_spram, key=lambda index: -placements[index].blocks / in_spram[index].blocks):
        if in_spram[index].blocks <= sprams_left:
            sprams_left -= in_spram[index].blocks
            placements[index] = Placement("spram", in_spram[index])

    excess = count_blocks(placements, "block") + reserved_blocks - board.capacity.block_rams
    bits_left = board.chip.fabric_bits
    spilled = list(placements)
    for bits, index in sorted((ram.width * ram.depth, index) for index, ram in enumerate(rams)):
        if excess > 0 and bits <= bits_left and placements[index].kind == "block":
            excess, bits_left = excess - placements[index].blocks, bits_left - bits
            spilled[index] = Placement("lut_ram" if board.chip.has_lut_ram else "logic")
    return spilled if excess <= 0 else placements


def count_blocks(placements: Iterable[Placement], kind: str) -> int:
    return sum(placement.blocks for placement in placements if placement.kind == kind)
