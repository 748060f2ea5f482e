"""The clocks that an index takes for a query, from the patterns that it holds and is asked."""

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns

from ..index.engines import engine_record

_MOST_QUERIES = 512
_PROBES_AT_ONCE = 1 << 22


def query_cycles(config: IndexConfig, stored: Patterns, queries: Patterns) -> float:
    """The mean over `queries`, offered back to back, or over an even sample of them if they are many.

    Both hold valid patterns without repeats, and `stored` is in the order of the names.
    """
    return engine_record(config).sampled_cycles(
        config, stored, queries, most_queries=_MOST_QUERIES, most_probes=_PROBES_AT_ONCE
    )
