"""A configuration for a simulation, sized from the operations that it is to run."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import PATTERN_OPS, SEARCH_OPS, WRITING_OPS, Op
from neural_cortex.golden.index.config import MAX_COLUMNS, MAX_FEATURES, MAX_NAMES, MAX_REGIONS, IndexConfig
from neural_cortex.golden.index.operations import Operations, is_one_of
from neural_cortex.golden.index.patterns import GAP
from neural_cortex.golden.index.traffic import most_postings_read
from neural_cortex.golden.index.validation import check_operations
from neural_cortex.hdl.index.engines import engine_record

from .room import first_with_room, is_external
from .speed import best_without_board, records_for

_FEWEST_NAMES = 256
_FEWEST_SET_COLUMNS = 1024
_FEWEST_SET_FEATURES = 64
_MOST_UNPOOLED_POSTINGS = 1 << 24
_SIMULATED_LANES = 4
_SHORT_SIMULATION = 1 << 24  # A simulator follows this many postings in about a second.
_QUICK_COLUMNS = 1 << 21  # in all regions together; a simulator starts with this many in a few seconds
_COLUMNS_PER_FEATURE = 16


def looks_ordered(operations: Operations) -> bool:
    """Patterns with gaps are vectors, and so are patterns that all have one length."""
    patterns = operations.patterns
    lengths = np.unique(patterns.lengths[patterns.lengths > 0])
    return GAP in patterns.features or (len(lengths) == 1 and lengths[0] > 1)


def replaces(keys: Mapping[str, Any]) -> bool:
    """Such an index needs room for every name at full length, so it has no pool of postings."""
    return keys.get("when_full") == "replace"


def roomy_config(
    operations: Operations, ordered: bool, keys: Mapping[str, Any] | None = None, *, spare: int = 1
) -> IndexConfig:
    """A configuration with room for every operation, even if there were `spare` times as many.

    Sizes are rounded up to powers of two, so that similar inputs share a compiled simulator.
    `keys` are kept as they are given.
    """
    op, patterns = operations.op, operations.patterns
    regions = max(int(patterns.lengths.max(initial=0)), 2) if ordered else 1
    sizes = patterns.lengths if ordered else patterns.distinct().lengths
    storing = is_one_of(op, PATTERN_OPS) & (op != Op.QUERY)
    for count, what, limit in (
        (regions, "places in a vector", MAX_REGIONS),
        (sizes.max(initial=0), "features in a set", MAX_FEATURES),
        (storing.sum(), "patterns to store", MAX_NAMES),
    ):
        if count > limit:
            raise InputError(f"the inputs have {count:,} {what}, and an index can have at most {limit:,}")

    def above(values: NDArray[np.int32], limit: int) -> int:
        """One more than the largest value that any index could take; the others will be `invalid`."""
        return int(values.max(initial=0, where=values < limit)) + 1

    most_columns = MAX_COLUMNS // regions
    keys = keys or {}
    columns = above(patterns.features, most_columns)
    if not ordered and "dense" in keys:
        dense = IndexConfig(1, MAX_COLUMNS, 1, dense=keys["dense"]).dense
        columns = max(columns, max(dense, default=0) + 1)
    with_spare = max(columns, min(spare * columns, quick_columns(regions)))
    least_names = max(int(storing.sum()), above(operations.argument[op == Op.RESTORE], MAX_NAMES))
    names = max(spare * int(storing.sum()), least_names, _FEWEST_NAMES)
    table = {
        "regions": regions,
        "columns": _rounded(max(with_spare, 1 if ordered else _FEWEST_SET_COLUMNS), most_columns),
        "names": _rounded(names, MAX_NAMES),
        "lanes": _SIMULATED_LANES,
        "label_bits": max((above(operations.label, 1 << 16) - 1).bit_length(), int(Op.TEACH in op)),
        "context_bits": (above(operations.context, 1 << 7) - 1).bit_length(),
    }
    if not ordered:
        longest = max(spare * int(sizes.max(initial=0)), _FEWEST_SET_FEATURES)
        table["max_features"] = _rounded(longest, MAX_FEATURES)
    if is_external(keys):
        # The memory's size is given, so what was spare or rounded up may have to go.
        rounded = {"names": _rounded(least_names, MAX_NAMES), "columns": _rounded(columns, most_columns)}
        tables = [table, table | rounded, table | {"names": least_names, "columns": columns}]
        if replaces(keys):
            tables.append(tables[-1] | {"max_features": int(sizes.max(initial=1))})
        stored = patterns[storing]
        usable = (stored.features != GAP) & (stored.features < keys.get("columns", columns))
        return first_with_room(tables, None if ordered else stored.where(usable).distinct(), keys)
    config = IndexConfig.from_table(table | ({"lanes": None} if "engine" in keys else {}) | dict(keys))
    unpooled = replaces(keys) or config.names * config.max_features <= _MOST_UNPOOLED_POSTINGS
    if ordered or "postings" in keys or unpooled:
        return config
    # A lane has room even if it is given all the largest patterns.
    largest = int(np.sort(sizes[storing])[-config.rows :].sum())
    growth = -(-config.names // max(int(storing.sum()), 1)) if "names" in keys else spare
    return dataclasses.replace(config, postings=config.lanes * _rounded(growth * largest + longest, 1 << 36))


def fitting_config(
    operations: Operations, ordered: bool, keys: Mapping[str, Any] | None = None, *, spare: int = 1
) -> IndexConfig:
    """A `roomy_config` with the engine that simulates fastest, unless `keys` choose the hardware."""
    config = roomy_config(operations, ordered, keys, spare=spare)
    return config if {"engine", "lanes"} & {*(keys or ())} else _quickest_to_simulate(config, operations)


def with_dense_columns(
    config: IndexConfig, operations: Operations, *, keep_lanes: bool = False
) -> IndexConfig:
    """An index of sets with the dense columns, and the lanes, that make `operations` quick.

    In external memory they decide how much room there is, so `roomy_config` has chosen them already.
    """
    patterns, sizes, valid = check_operations(config, operations)
    stored = patterns[valid & is_one_of(operations.op, WRITING_OPS)][: config.names]
    if config.ordered or config.external or not len(stored):
        return config
    asked = valid & (operations.op == Op.QUERY) & (sizes > 0)
    # Twice the lanes hold the same patterns if each has as many postings as before.
    pool = {"postings": 2 * config.postings} if config.postings else {}
    lane_counts = [config, *([] if keep_lanes else [config.changed({"lanes": 2 * config.lanes, **pool})])]
    shapes = [shape for each in lane_counts for shape in engine_record(each).shapes(each, stored)]
    return best_without_board(shapes, stored, patterns[asked] if asked.any() else stored)


def quick_columns(regions: int) -> int:
    """The most columns, as a power of two, that cost little however few of them are used."""
    return 1 << (_QUICK_COLUMNS // regions).bit_length() - 1


def is_too_sparse(config: IndexConfig, operations: Operations) -> bool:
    """Whether a few large values ask for so many columns that simulating the empty ones is the whole cost."""
    features = len(operations.patterns.features)
    return config.regions * config.columns > max(_QUICK_COLUMNS, _COLUMNS_PER_FEATURE * features)


def _quickest_to_simulate(config: IndexConfig, operations: Operations) -> IndexConfig:
    """`config` with the engine that simulates `operations` fastest. A short simulation keeps its engine."""
    records = records_for(config.ordered)
    if len(records) == 1 or (postings := most_postings_read(config, operations)) < _SHORT_SIMULATION:
        return config
    searches = int(is_one_of(operations.op, SEARCH_OPS).sum())
    best = min(records, key=lambda record: record.simulation_cost(config, searches, postings))
    return dataclasses.replace(config, engine=best.kind.name, lanes=best.simulated_lanes(config))


def _rounded(wanted: int, limit: int) -> int:
    return min(1 << (wanted - 1).bit_length(), limit)
