"""The resources that a configuration will use: with the link, or on an Artix-7 without it."""

import dataclasses
from collections import Counter
from functools import lru_cache
from typing import Any, TypeVar

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.link.description import Description

from ..designs import make_core
from ..devices.board import Board
from ..devices.catalog import BoardLike, board_named
from ..devices.chips import RESOURCE_NAMES, Family, Resources
from ..devices.pll import choose_pll
from ..devices.ram_forms import rams_in
from ..devices.tiling import RamShape, count_blocks, lut_ram_cells, place_rams
from ..devices.top import LINK_BLOCKS, BoardTop, link_buffer_bytes
from ..index.engines import engine_record
from ..index.rams import index_rams
from ..link import Link
from ..memory.controllers import controller_for
from ..memory.port import memory_of
from .inferred_rams import inferred
from .logic import count_parts

ConfigT = TypeVar("ConfigT", bound=Config)

# `benchmarks/estimates.py fit` adjusts these to synthesis. `logic.count_parts` explains the parts.
LUTS_PER_PART: dict[Family, dict[str, float]] = {
    "ice40": dict(
        gate=0.3,
        multiplexer=1.07,
        carry=0.25,
        carry_chain=2.2,
        flip_flop=0.61,
        bare_flip_flop=0.29,
        register_bit=1.82,
    ),
    "ecp5": dict(
        gate=0.37,
        multiplexer=1.5,
        carry=0.87,
        carry_chain=3.31,
        flip_flop=0.04,
        memory_column=1.52,
        memory_bit=0.07,
    ),
    "gowin": dict(
        gate=0.53,
        multiplexer=1.54,
        carry=0.5,
        carry_chain=3.54,
        flip_flop=0.23,
        memory_column=2.26,
        memory_bit=0.09,
        register_bit=1.0,
    ),
    "artix7": dict(gate=0.23, multiplexer=0.96, carry=0.66, flip_flop=0.11, memory_column=0.06, lut_ram=1.0),
}
_GOWIN_FLIP_FLOPS_PER_COLUMN = 1.5
"""A Gowin LUT RAM of four columns blocks the six flip-flops beside it, and nextpnr counts them as used."""

ESTIMATE_TOLERANCE = 1.1
"""Synthesis is still tried if the estimated LUTs or flip-flops are within this factor of the capacity."""
PLACEABLE_SHARE = 0.96
"""Beyond this share of the logic, nextpnr searches for a placement for a very long time and then fails."""
MOST_LOGIC = 0.9
"""The largest share of the logic that an estimate may fill and still be taken to fit."""
LUTS_PER_FLIP_FLOP: dict[Family, float] = {"gowin": 0.65}
"""A Gowin flip-flop that follows no LUT of its own still takes a LUT's site, which reports do not count."""
_LANES_COUNTED = 8

ADVICE = {
    "index": {
        "logic": "use fewer lanes, a smaller top_k, or rank = 'frequency'",
        "memory": "use fewer names, columns or lanes; for sets also a smaller max_features or postings",
    },
    "external": {
        "logic": "use a smaller top_k, or rank = 'frequency'",
        "memory": "each name's label, context and in-use bit stay on chip, as do a bit for each column and "
        "a segment's counters, so use fewer names, label_bits, context_bits or columns, or a shorter segment",
    },
    "images": {"memory": "use fewer names; for the preset 'paper' also fewer codes and postings"},
    "monitor": {
        "logic": "use fewer lanes or sample_bits",
        "memory": "use fewer names or lanes, a shorter calibration, or fewer sample_bits",
    },
    "pm": {
        "logic": "raise fold, so that more modules share a datapath, or use fewer inputs",
        "memory": "raise fold, so that fewer and deeper memories hold the weights, or use fewer inputs",
    },
}
_GENERAL_ADVICE = "make the configuration's sizes smaller"


@lru_cache(maxsize=256)
def _logic_parts(config: Config, linked: bool) -> Counter[str]:
    """The parts of the core, any memory controller, and the link if it is `linked`, without their RAMs."""
    if (
        isinstance(config, IndexConfig)
        and engine_record(config).lanes_are_copies(config)
        and config.lanes > _LANES_COUNTED
    ):
        return _extrapolated_parts(config, linked)
    core = make_core(config)
    parts = count_parts(Link(core, clock_mhz=100, baud=3e6, buffer_bytes=1024) if linked else core)
    return parts + count_parts(controller_for(memory)) if (memory := memory_of(core)) else parts


def _extrapolated_parts(config: IndexConfig, linked: bool) -> Counter[str]:
    """Count the logic for two small numbers of lanes, and extend the line through them."""
    few, more = (
        _logic_parts(dataclasses.replace(config, lanes=lanes, **_sizes_for(config, lanes)), linked)
        for lanes in (_LANES_COUNTED // 2, _LANES_COUNTED)
    )
    steps = (config.lanes - _LANES_COUNTED) / (_LANES_COUNTED // 2)
    return Counter({part: round(more[part] + steps * (more[part] - few[part])) for part in more})


def _sizes_for(config: IndexConfig, lanes: int) -> dict[str, Any]:
    """The keys that keep each lane's size when their number changes."""
    return {"names": config.rows * lanes, "postings": config.lane_postings * lanes if config.pooled else None}


@lru_cache(maxsize=256)
def rams_of(config: Config, board: Board) -> tuple[RamShape, ...]:
    """The memories of the core and of its link."""
    if not board.has_link:
        return tuple(index_rams(config) if isinstance(config, IndexConfig) else rams_in(make_core(config)))
    if isinstance(config, IndexConfig):
        return (*index_rams(config), *[RamShape(8, _buffer_bytes(config, board))] * LINK_BLOCKS)
    return _rams_on_board(config, board)


def _rams_on_board(config: Config, board: Board, contents: Contents | None = None) -> tuple[RamShape, ...]:
    core, pll = make_core(config, contents), choose_pll(board, board.clock_mhz)
    return tuple(rams_in(BoardTop(core, board, pll, contents=contents)))


def _buffer_bytes(config: IndexConfig, board: Board) -> int:
    """Only a list of dense columns can make the link's description outgrow one block."""
    if not config.dense:
        return link_buffer_bytes(board)
    # The clock and the patience stand in for the real ones, and are written no shorter.
    settings = config.starting_settings(None)
    return (
        Description(config, 139.974, link_buffer_bytes(board), 987_654_321, settings).with_room().buffer_bytes
    )


def parts_of(config: Config, board: Board, rams: tuple[RamShape, ...] | None = None) -> Counter[str]:
    """The logic's parts, with those that the memories add once they are placed on `board`."""
    return placed_parts(_logic_parts(config, board.has_link), rams or rams_of(config, board), board)


def placed_parts(logic: Counter[str], rams: tuple[RamShape, ...], board: Board) -> Counter[str]:
    if board.family != "artix7":
        parts = logic + _memory_parts(rams, board)
        if not board.chip.has_lut_ram:
            parts["register_bit"] = parts.pop("memory_bit", 0)
            del parts["memory_column"]
        return parts
    # A delay line becomes a shift register in one LUT.
    in_luts = Counter(lut_ram=logic["delay_line"], flip_flop=-logic["delay_stage"])
    return logic + _inferred_parts(rams) + in_luts


def _inferred_parts(rams: tuple[RamShape, ...]) -> Counter[str]:
    parts: Counter[str] = Counter()
    for ram, form in zip(rams, map(inferred, rams), strict=True):
        parts["multiplexer"] += form.multiplexers
        parts["lut_ram"] += form.luts
        parts["flip_flop"] += ram.width if form.block_rams else 2 * ram.width
    return parts


def _memory_parts(rams: tuple[RamShape, ...], board: Board) -> Counter[str]:
    parts: Counter[str] = Counter()
    for ram, placement in zip(rams, place_rams(board, rams), strict=True):
        multiplexers = placement.tiling.multiplexers if placement.tiling else 0
        parts["multiplexer"] += multiplexers + (14 if placement.kind == "spram" else 0)
        if placement.tiling is None and ram.read_only:
            parts["multiplexer"] += ram.width * -(-ram.depth // 16)
            parts["flip_flop"] += 2 * ram.width
        elif placement.tiling is None:
            parts["memory_bit"] += ram.width * ram.depth
            parts["memory_column"] += 4 * lut_ram_cells(ram)
            parts["flip_flop"] += 2 * ram.width
        elif board.family != "ecp5":
            parts["flip_flop"] += ram.width
            parts["bare_flip_flop"] += 0 if multiplexers else ram.width
    return parts


def memory_resources(rams: tuple[RamShape, ...], board: Board) -> Resources:
    if board.family == "artix7":
        return Resources(block_rams=sum(inferred(ram).block_rams for ram in rams))
    placements = place_rams(board, rams)
    return Resources(block_rams=count_blocks(placements, "block"), sprams=count_blocks(placements, "spram"))


def estimate_resources(config: Config, board: BoardLike) -> Resources:
    """Memories are counted by the code that places them in a build. DSPs are not estimated."""
    board = board_named(board)
    return _resources(config, board, rams_of(config, board))


def _resources(config: Config, board: Board, rams: tuple[RamShape, ...]) -> Resources:
    return resources_of(parts_of(config, board, rams), rams, board)


def resources_of(parts: Counter[str], rams: tuple[RamShape, ...], board: Board) -> Resources:
    luts = sum(weight * parts[part] for part, weight in LUTS_PER_PART[board.family].items())
    blocked = _GOWIN_FLIP_FLOPS_PER_COLUMN * parts["memory_column"] if board.family == "gowin" else 0
    flip_flops = parts["flip_flop"] + parts["register_bit"] + round(blocked)
    return memory_resources(rams, board)._replace(luts=round(luts), flip_flops=flip_flops)


def as_loaded(config: ConfigT) -> ConfigT:
    """What `build --load` builds: a core that keeps its contents through a reset, which takes more logic."""
    return dataclasses.replace(config, keep_on_reset=True)


def logic_share(config: Config, board: Board, rams: tuple[RamShape, ...] | None = None) -> float:
    """The larger of the shares of the LUTs and of the flip-flops that `build --load` would use.

    It is at least 1 if the two together leave too few sites free for placement.
    """
    needed = _resources(as_loaded(config), board, rams or rams_of(config, board))
    sites = (needed.luts + LUTS_PER_FLIP_FLOP.get(board.family, 0) * needed.flip_flops) / board.capacity.luts
    share = max(needed.luts / board.capacity.luts, needed.flip_flops / board.capacity.flip_flops)
    return share if sites <= PLACEABLE_SHARE else max(share, 1)


def can_preload(config: Config, board: Board, contents: Contents) -> bool:
    """A bitstream fills block RAM but not SPRAM or external memory, so no contents may need either."""
    if config.external:
        return False
    if not memory_resources(rams_of(config, board), board).sprams:
        return True
    rams = _rams_on_board(config, board, contents)
    if memory_resources(rams, board).block_rams > board.capacity.block_rams:
        return False
    # The blocks may suffice only because small memories move into logic, which must then have room too.
    return logic_share(config, board, rams) <= max(MOST_LOGIC, logic_share(config, board))


def shortage(config: Config, board: Board, needed: Resources, *, estimated: bool) -> RunError | None:
    """The error to raise if `board` lacks some of `needed`."""
    for resource, wanted, available in zip(Resources._fields, needed, board.capacity, strict=True):
        kind = "memory" if resource in ("block_rams", "sprams") else "logic"
        rough = estimated and kind == "logic"
        share = ESTIMATE_TOLERANCE if rough else PLACEABLE_SHARE if resource in ("luts", "flip_flops") else 1
        if wanted > available * share:
            too_full = ", which is too full to place" if wanted <= available else ""
            advice = ADVICE.get("external" if config.external else config.table, {}).get(
                kind, _GENERAL_ADVICE
            )
            return RunError(
                f"the design does not fit {board.name}: it needs {'about ' * rough}{wanted:,} "
                f"{RESOURCE_NAMES[resource]}, and there are {available:,}{too_full}; {advice}"
            )
    return None


def check_fit(config: Config, board: BoardLike) -> None:
    """Raise `RunError`, naming the resource and what to shrink, if `config` cannot fit."""
    board = board_named(board)
    # Memories come first, because they are quicker to count and usually the reason.
    error = shortage(config, board, memory_resources(rams_of(config, board), board), estimated=True)
    if error := error or shortage(config, board, estimate_resources(config, board), estimated=True):
        raise error
