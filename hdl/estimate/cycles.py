"""The clocks that an index takes for a query, from the patterns that it holds and is asked."""

import numpy as np

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns

from ..index.engines import engine_record

_PROBES_AT_ONCE = 1 << 22


def query_cycles(config: IndexConfig, stored: Patterns, queries: Patterns) -> float:
    """The mean over `queries`, offered back to back, or over an even sample of them if they are many.

    Both hold valid patterns without repeats, and `stored` is in the order of the names.
    """
    work = max(int(queries.lengths.max()), 1) * (2 * config.radius + 1) * config.lanes
    sample = np.linspace(0, len(queries) - 1, min(len(queries), max(_PROBES_AT_ONCE // work, 8), 512))
    return float(engine_record(config).query_cycles(config, stored, queries[sample.astype(np.int64)]).mean())
