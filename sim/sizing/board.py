"""From a user's data and a board to an index that holds the one and fits the other."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.codes import SEARCH_OPS, Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations, is_one_of
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.validation import check_patterns
from neural_cortex.golden.index.words import encode_operations
from neural_cortex.golden.link.frames import BAUD
from neural_cortex.hdl.devices.catalog import Board, board_named
from neural_cortex.hdl.devices.top import link_buffer_bytes
from neural_cortex.hdl.estimate.capacity import blocks_needed, names_that_fit
from neural_cortex.hdl.estimate.clock import first_clock_mhz
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.estimate.link import operations_per_second
from neural_cortex.hdl.estimate.resources import logic_share
from neural_cortex.hdl.index.engines import RECORDS

from .search import first_that_fits, memories_fit, query_microseconds, routes_easily
from .simulation import roomy_config

WORTHWHILE = 1.25
"""Twice the lanes must be this many times as fast."""
_FEWEST_ROUNDED_NAMES = 256
_LINK_SAMPLE = 512


class Workload(NamedTuple):
    roomy: IndexConfig
    """A configuration that refuses none of the operations for want of room."""
    stored: Patterns
    queries: Patterns
    names: int
    """The most names in use at once."""
    features: int
    """One more than the largest feature."""
    refused: int
    """Operations that came out `full` or `invalid`."""

    @classmethod
    def of(cls, operations: Operations, config: IndexConfig) -> "Workload":
        """What `operations` leave in an index of `config`. With no query, the stored patterns stand in."""
        results = IndexModel(config).run(operations[operations.op != Op.QUERY])
        kept = results.code == Status.STORED
        stored = check_patterns(config, operations.patterns[operations.op != Op.QUERY][kept]).patterns
        asks = (
            operations.op == Op.QUERY if Op.QUERY in operations.op else is_one_of(operations.op, SEARCH_OPS)
        )
        checked = check_patterns(config, operations.patterns[asks])
        queries = checked.patterns[checked.valid] if checked.valid.any() else stored
        if not len(stored):
            raise InputError("the inputs store no pattern; give the data with --store, --learn or --ops")
        names = int(results.name[kept].max()) + 1
        features = int(max(stored.features.max(), queries.features.max(initial=0))) + 1
        refused = int(np.isin(results.code, (Status.FULL, Status.INVALID)).sum())
        return cls(config, stored, queries, names, features, refused)


class Speed(NamedTuple):
    cycles: float
    """Clocks per query."""
    core: float
    """Queries per second."""
    link: float


def speed(config: IndexConfig, workload: Workload, board: Board) -> Speed:
    cycles = query_cycles(config, workload.stored[-workload.names :], workload.queries)
    clock_mhz = first_clock_mhz(config, board)
    link = operations_per_second(
        config,
        encode_operations(config, Operations.of(Op.QUERY, workload.queries[:_LINK_SAMPLE])),
        result_beats=config.top_k,
        cycles=cycles,
        clock_mhz=clock_mhz,
        baud=BAUD,
        buffer_bytes=link_buffer_bytes(board),
    )
    return Speed(cycles, clock_mhz * 1e6 / cycles, link)


class _Kind(NamedTuple):
    engine: str
    pooled: bool = False


class _Option(NamedTuple):
    microseconds: float
    block_rams: int
    shapes: tuple[IndexConfig, ...]
    """First one with sizes rounded up, if there is memory for that, and then one that just holds the data."""


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _shape(workload: Workload, names: int, kind: _Kind, lanes: int, *, tight: bool) -> IndexConfig:
    """An index for `names` patterns like the workload's. Unless `tight`, sizes are rounded up."""
    sizes = workload.stored.lengths
    table: dict[str, Any] = {
        "names": names,
        "engine": kind.engine,
        "lanes": lanes,
        "postings": None,
        "epoch_bits": None,
    }
    if tight:
        table["columns"] = workload.features
    else:
        table["names"] = max(_power_of_two(names), _FEWEST_ROUNDED_NAMES)
    if not workload.roomy.ordered:
        table["max_features"] = _power_of_two(int(max(sizes.max(), workload.queries.lengths.max())))
    if kind.pooled:
        # When names are forgotten and reused their lanes are not known, so each lane allows for the largest.
        fullest = (
            np.bincount(np.arange(len(sizes)) % lanes, sizes).max()
            if len(sizes) == workload.names
            else np.sort(sizes)[workload.names // -lanes :].sum()
        )
        table["postings"] = lanes * int(np.ceil(fullest * table["names"] / workload.names))
    return dataclasses.replace(workload.roomy, **table)


def _options(workload: Workload, board: Board, names: int, kind: _Kind) -> Iterator[_Option]:
    """One for each number of lanes at which the memories fit, and which is worth its logic."""
    stored, fastest = workload.stored[-workload.names :], np.inf
    for lanes in RECORDS[kind.engine].lane_choices:
        if lanes > names:
            return
        rounded, tight = (_shape(workload, names, kind, lanes, tight=tight) for tight in (False, True))
        if not memories_fit(tight, board):
            continue
        shapes = (rounded, tight) if routes_easily(rounded, board) else (tight,)
        time = query_microseconds(shapes[0], board, stored, workload.queries)
        if time * WORTHWHILE <= fastest:
            yield _Option(time, blocks_needed(shapes[0], board), shapes)
        fastest = min(fastest, time)


def _kinds(ordered: bool) -> Iterator[_Kind]:
    for name, record in RECORDS.items():
        if ordered or record.kind.holds_sets:
            yield _Kind(name)
        if record.pools_postings and not ordered:
            yield _Kind(name, pooled=True)


def choose_config(workload: Workload, board: str | Board, names: int | None = None) -> IndexConfig:
    """The fastest configuration worth its lanes that holds `names`, by default the workload's own."""
    board, names = board_named(board), max(workload.names, names or 0)
    kinds = list(_kinds(workload.roomy.ordered))
    options = [option for kind in kinds for option in _options(workload, board, names, kind)]
    shapes = [shape for option in sorted(options, key=lambda option: option[:2]) for shape in option.shapes]
    if chosen := first_that_fits(shapes, board):
        return chosen
    tightest = [
        _shape(workload, names, kind, lanes, tight=True)
        for kind in kinds
        for lanes in RECORDS[kind.engine].lane_choices[:3]
    ]
    raise _misfit(tightest, board)


def _misfit(configs: list[IndexConfig], board: Board) -> RunError:
    if held := [config for config in configs if memories_fit(config, board)]:
        lanes = min(config.lanes for config in held)
        share = min(logic_share(config, board) for config in held if config.lanes == lanes)
        return RunError(
            f"the data does not fit {board.name} with room to route: the smallest index for it needs about "
            f"{share:.0%} of the logic; choose a larger board or budget"
        )
    config = min(configs, key=lambda config: blocks_needed(config, board))
    blocks = blocks_needed(config, board)
    most = max(names_that_fit(config, board) for config in configs)
    return RunError(
        f"the data does not fit {board.name}: {config.names:,} names need {blocks:,} block "
        f"RAMs, and there are {board.capacity.block_rams:,}, which hold {most:,} such names; store fewer, "
        "use fewer distinct features, or choose a larger board or budget"
    )


def size_index(
    operations: Operations, ordered: bool, board: str | Board, *, names: int | None = None, **options: Any
) -> tuple[IndexConfig, Workload]:
    """A configuration for `operations`, with `options` such as `top_k` or `radius`."""
    workload = Workload.of(operations, dataclasses.replace(roomy_config(operations, ordered), **options))
    return choose_config(workload, board, names), workload
