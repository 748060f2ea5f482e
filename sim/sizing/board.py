"""From a user's data and a board to an index that holds the one and fits the other."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.errors import InputError, RunError, whole
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import MAX_NAMES, IndexConfig
from neural_cortex.golden.index.external import LONGEST_SEGMENT
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import GAP
from neural_cortex.golden.index.words import encode_operations
from neural_cortex.golden.link.frames import BAUD
from neural_cortex.hdl.devices.catalog import Board, BoardLike, board_named
from neural_cortex.hdl.devices.top import link_buffer_bytes
from neural_cortex.hdl.estimate.capacity import blocks_needed, names_that_fit, with_names
from neural_cortex.hdl.estimate.clock import first_clock_mhz
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.estimate.link import operations_per_second
from neural_cortex.hdl.estimate.resources import logic_share
from neural_cortex.hdl.index.engines import engine_record

from .external import choose_external, keys_on, most_names
from .room import first_with_room, is_external, on_chip
from .search import first_that_fits, memories_fit, price_of_crowding, routes_easily
from .simulation import replaces, roomy_config
from .speed import best_first, records_for, sampled_clocks
from .workload import Workload

_FEWEST_ROUNDED_NAMES = 256
_MOST_LANES_ADVISED = 4
_LINK_SAMPLE = 512
_MAY_BE_SETS = ". The rows were read as vectors with gaps; if they are sets, give --sets"


class Speed(NamedTuple):
    cycles: float
    """Clocks per query."""
    core: float
    """Queries per second."""
    link: float | None
    """Queries per second through the serial link, if the board has one."""


def speed(config: IndexConfig, workload: Workload, board: Board) -> Speed:
    cycles = query_cycles(config, workload.held(config), workload.queries) / workload.share
    clock_mhz = first_clock_mhz(config, board)
    if not board.has_link:
        return Speed(cycles, clock_mhz * 1e6 / cycles, None)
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
    lanes: int
    pooled: bool = False


def _kinds(ordered: bool, names: int, keys: Mapping[str, Any]) -> Iterator[_Kind]:
    for record in records_for(ordered):
        if keys.get("engine", record.kind.name) == record.kind.name:
            for lanes in [keys["lanes"]] if "lanes" in keys else record.lane_choices:
                if lanes <= min(names, keys.get("postings", names)) or "lanes" in keys:
                    yield _Kind(record.kind.name, lanes)
                    if record.pools_postings and not (ordered or replaces(keys)):
                        yield _Kind(record.kind.name, lanes, pooled=True)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _shape(
    workload: Workload, names: int, kind: _Kind, keys: Mapping[str, Any], *, tight: bool
) -> IndexConfig:
    """An index for `names` patterns like the workload's. Unless `tight`, sizes are rounded up."""
    sizes, lanes = workload.stored.lengths, kind.lanes
    table: dict[str, Any] = {
        "names": names,
        "engine": kind.engine,
        "lanes": lanes,
        "postings": None,
        "epoch_bits": None,
    }
    if tight:
        table["columns"] = max([workload.features, *(column + 1 for column in workload.roomy.dense)])
    elif "names" not in keys:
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
    return dataclasses.replace(workload.roomy, **{**table, **keys})


def choose_config(workload: Workload, board: BoardLike, keys: Mapping[str, Any] | None = None) -> IndexConfig:
    """The fastest configuration worth its width that holds the workload, and has the `keys`."""
    board, keys = board_named(board), keys or {}
    if is_external(keys):
        return _choose_external(workload, board, keys)
    names = keys.get("names", workload.names)
    tightest = []
    tight_of = {}  # The sizes are rounded up if there is memory for that, and logic too.
    for kind in _kinds(workload.roomy.ordered, names, keys):
        rounded, tight = (_shape(workload, names, kind, keys, tight=tight) for tight in (False, True))
        tightest.append(tight)
        if memories_fit(tight, board):
            for shape in [tight] if "dense" in keys else engine_record(tight).shapes(tight, workload.stored):
                if memories_fit(shape, board):
                    larger = dataclasses.replace(rounded, dense=shape.dense)
                    tight_of[larger if routes_easily(larger, board) else shape] = shape

    def microseconds(config: IndexConfig) -> float:
        clocks = sampled_clocks(config, workload.held(config), workload.queries)
        return clocks / first_clock_mhz(config, board) * price_of_crowding(config, board)

    ranked = best_first(tight_of, microseconds)
    if chosen := first_that_fits((each for config in ranked for each in (config, tight_of[config])), board):
        return chosen
    raise RunError(f"{_misfit(tightest, board)}{_external_advice(workload, board, keys)}")


def _choose_external(workload: Workload, board: Board, keys: Mapping[str, Any]) -> IndexConfig:
    names, kind = keys.get("names", workload.names), _Kind(workload.roomy.engine, 1)
    shapes = (_shape(workload, names, kind, on_chip(keys), tight=tight) for tight in (False, True))
    return choose_external([shape.to_table() for shape in shapes], workload.stored, board, keys)


def _external_advice(workload: Workload, board: Board, keys: Mapping[str, Any]) -> str:
    """For sets that block RAM cannot hold: which external memory would, if any."""
    if workload.roomy.ordered:
        return _MAY_BE_SETS if GAP in workload.stored.features else ""
    free = {key: value for key, value in keys.items() if key not in ("engine", "lanes", "postings")}
    for memory in ("sdram", "axi"):
        with suppress(InputError, RunError):
            config = _choose_external(workload, board, {**free, "memory": memory})
            held = max(most_names(config, workload.stored, board), config.names)
            return f". With --memory {memory}, external memory would hold {held:,} such names"
    return ""


def _misfit(configs: list[IndexConfig], board: Board) -> RunError:
    configs = [config for config in configs if config.lanes <= _MOST_LANES_ADVISED] or configs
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
    operations: Operations, ordered: bool, board: BoardLike, *, reorders: bool = True, **keys: Any
) -> tuple[IndexConfig, Workload]:
    """A configuration for `operations` that has the `keys`, but more `names` if some would find it full."""
    others = {key: value for key, value in on_chip(keys).items() if key != "names" or replaces(keys)}
    workload = Workload.of(operations, roomy_config(operations, ordered, others), reorders=reorders)
    if "names" in keys:
        keys["names"] = max(whole("names", keys["names"], 0, MAX_NAMES), workload.names)
    return choose_config(workload, board, keys), workload


def size_shape(board: BoardLike, **keys: Any) -> tuple[IndexConfig, Workload]:
    """A configuration for uniformly random patterns. Without `names`, it has as many as the board holds."""
    board, shape = board_named(board), IndexConfig.from_table({"names": 1, **keys})
    if shape.external:
        # With enough names, the segment has its usual length.
        usual = first_with_room([{"names": LONGEST_SEGMENT}, {"names": 1}], None, keys_on(board, keys))
        names = max(most_names(usual, None, board), 1)
        config = choose_external([{"names": names}], None, board, keys)
        return config, Workload.uniform(config)
    kinds = _kinds(shape.ordered, keys.get("names", MAX_NAMES), keys)
    shapes = [with_names(shape, shape.names, engine=kind.engine, lanes=kind.lanes) for kind in kinds]
    if "names" not in keys:
        fullest = (with_names(each, names) for each in shapes if (names := names_that_fit(each, board)))
        if not (
            roomiest := first_that_fits(sorted(fullest, key=lambda each: (-each.names, each.lanes)), board)
        ):
            raise _misfit(shapes, board)
        shape = roomiest
    elif not any(memories_fit(each, board) for each in shapes):
        # This comes before the patterns are drawn, which may be very many.
        advice = "" if shape.ordered else ". Sets can also go in external memory, with --memory sdram or axi"
        raise RunError(f"{_misfit(shapes, board)}{advice}")
    workload = Workload.uniform(shape)
    sizes = {"names": shape.names, "max_features": shape.max_features, "postings": shape.postings}
    sizes = {key: value for key, value in sizes.items() if value is not None}
    # Random sets have no tall columns, so they cannot show which to make dense.
    return choose_config(workload, board, {"dense": (), **keys, **sizes}), workload
