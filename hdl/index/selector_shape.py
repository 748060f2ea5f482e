"""Which parts a selector has. This needs no Amaranth, so the estimates share it."""

from neural_cortex.golden.index.config import IndexConfig

_FEW_LANES = 2


def has_few_lanes(config: IndexConfig) -> bool:
    """So few lanes are chosen to save logic, and a row of them takes little time. It is tested only once."""
    return config.lanes <= _FEW_LANES


def has_early_floor(config: IndexConfig) -> bool:
    """Whether there are lanes enough for a group of them to each rank, whose best names bound the ranking."""
    return config.lanes >= 2 * config.ranks and not has_few_lanes(config)
