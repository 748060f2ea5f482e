"""A configuration that is sized from the operations that it is to run."""

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .codes import PATTERN_OPS, SEARCH_OPS, Op
from .config import MAX_COLUMNS, MAX_FEATURES, MAX_NAMES, MAX_REGIONS, IndexConfig
from .operations import Operations, is_one_of
from .patterns import GAP
from .traffic import most_postings_read

_FEWEST_NAMES = 256
_FEWEST_SET_COLUMNS = 1024
_FEWEST_SET_FEATURES = 64
_MOST_UNPOOLED_POSTINGS = 1 << 24
_SIMULATED_LANES = 4
_FEW_POSTINGS = 1 << 24  # read in about a second
_BITS_PER_POSTING = 64  # a simulator counts about this many of a bitmap's bits while it follows one link
_BITMAP_BITS_PER_CLOCK = 256
_LANES_WITH_RADIUS = 64
_MOST_BITMAP_BITS = 1 << 30
_QUICK_COLUMNS = 1 << 21  # in all regions together; a simulator starts with this many in a few seconds
_COLUMNS_PER_FEATURE = 16


def looks_ordered(operations: Operations) -> bool:
    """Patterns with gaps are vectors, and so are patterns that all have one length."""
    patterns = operations.patterns
    lengths = np.unique(patterns.lengths[patterns.lengths > 0])
    return GAP in patterns.features or (len(lengths) == 1 and lengths[0] > 1)


def fitting_config(operations: Operations, ordered: bool, *, spare: int = 1) -> IndexConfig:
    """One in which no operation is refused for want of room, even if there were `spare` times as many.

    Sizes are rounded up to powers of two, so that similar inputs share a compiled simulator.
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
    columns = above(patterns.features, most_columns)
    with_spare = max(columns, min(spare * columns, quick_columns(regions)))
    names = max(
        spare * int(storing.sum()), above(operations.argument[op == Op.RESTORE], MAX_NAMES), _FEWEST_NAMES
    )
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
        if table["names"] * table["max_features"] > _MOST_UNPOOLED_POSTINGS:
            # A lane has room even if it is given all the largest patterns.
            largest = np.sort(sizes[storing])[-(table["names"] // _SIMULATED_LANES) :]
            table["postings"] = _SIMULATED_LANES * _rounded(spare * int(largest.sum()) + longest, 1 << 36)
    config = IndexConfig.from_table(table)
    return bitmap_if_quicker(config, operations) if ordered else config


def quick_columns(regions: int) -> int:
    """The most columns, as a power of two, that cost little however few of them are used."""
    return 1 << (_QUICK_COLUMNS // regions).bit_length() - 1


def is_too_sparse(config: IndexConfig, operations: Operations) -> bool:
    """Whether a few large values ask for so many columns that simulating the empty ones is the whole cost."""
    features = len(operations.patterns.features)
    return config.regions * config.columns > max(_QUICK_COLUMNS, _COLUMNS_PER_FEATURE * features)


def bitmap_if_quicker(config: IndexConfig, operations: Operations) -> IndexConfig:
    """Both engines give the same answers, but lists are slow to simulate once columns are tall."""
    postings = most_postings_read(config, operations)
    bits_per_search = config.regions * config.names
    bits = int(is_one_of(operations.op, SEARCH_OPS).sum()) * bits_per_search * (2 * config.radius + 1)
    if (
        postings < max(_FEW_POSTINGS, bits / _BITS_PER_POSTING)
        or bits_per_search * config.columns > _MOST_BITMAP_BITS
    ):
        return config
    # With a radius a row takes many clocks, so the rest of the core costs more than a wider row does.
    lanes = (
        _LANES_WITH_RADIUS
        if config.radius
        else _rounded(max(_BITMAP_BITS_PER_CLOCK // config.regions, 1), 16)
    )
    return IndexConfig.from_table(config.to_table() | {"engine": "bitmap", "lanes": lanes})


def _rounded(wanted: int, limit: int) -> int:
    return min(1 << (wanted - 1).bit_length(), limit)
