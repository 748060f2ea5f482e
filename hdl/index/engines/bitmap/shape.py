"""How a bitmap engine ranks its names, which both its RTL and its record need to know."""

from neural_cortex.golden.index.config import IndexConfig

_SELECTOR_CLOCKS_PER_RANK = 16  # On data whose good matches lie together, which a selector finds hardest.


def clocks_to_read(config: IndexConfig, more_rows: int = 0) -> int:
    return (config.rows + more_rows) * (2 * config.radius + 1)


def recounts(config: IndexConfig) -> bool:
    """Whether each rank after the first is found by counting a row again, rather than by a selector.

    Recounts take the same time whatever the data, but need an order that a comparator tree can find. A
    selector keeps up if the lanes are few, and is faster if a radius makes each row slow to count.
    """
    if config.ranks == 1 or config.rank == "jaccard" or config.lanes <= 2 * (2 * config.radius + 1):
        return False
    return clocks_to_read(config, config.ranks - 1) <= config.rows + _SELECTOR_CLOCKS_PER_RANK * config.ranks


def selects(config: IndexConfig) -> bool:
    """Whether its rows go to a selector."""
    return config.needs_sweep and not recounts(config)
