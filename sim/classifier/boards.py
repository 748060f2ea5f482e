"""Fitting a classifier to a board."""

from collections.abc import Iterator

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.devices.catalog import board_named
from neural_cortex.hdl.estimate import blocks_needed, estimate_resources, fits, names_that_fit, with_names
from neural_cortex.hdl.estimate.cycles import query_cycles

_LANES = (1, 2, 4, 8, 16)
_BITMAP_LANES = (72, 36, 18)  # the widths of block RAMs
_EASILY_ROUTED = 0.9  # of the block RAMs
_EASILY_PLACED = 0.8  # of the LUTs; nextpnr can fail to place an iCE40 that is 89% full


def names_on_board(config: IndexConfig, board: str) -> int:
    """The most of the configuration's names that the memories hold, with whichever lanes hold most."""
    return max((sized.names for sized in _sizes(config, board)), default=0)


def fitted_to_board(config: IndexConfig, board: str, needed: int, *, keep_top_k: bool) -> IndexConfig:
    """First as many of the `needed` names as can be, then easy routing, then lanes, then spare names.

    If the logic is too large even so, fewer matches vote.
    """
    capacity = board_named(board).capacity
    crowded = _EASILY_ROUTED * capacity.block_rams

    def preference(sized: IndexConfig) -> tuple[int, ...]:
        return min(sized.names, needed), blocks_needed(sized, board) <= crowded, sized.lanes, sized.names

    top_ks = [config.top_k, *(k for k in (16, 9, 5, 3, 1) if k < config.top_k and not keep_top_k)]
    for top_k in top_ks:
        shapes = [with_names(config, names, top_k=top_k) for names in (config.names, needed)]
        sizes = {sized for shape in shapes for sized in _sizes(shape, board)}
        too_many_lanes = _LANES[-1] + 1
        for sized in sorted(sizes, key=preference, reverse=True):
            if sized.lanes < too_many_lanes:
                roomy = estimate_resources(sized, board).luts <= _EASILY_PLACED * capacity.luts
                if fits(sized, board) and (roomy or (top_k, sized.lanes) == (top_ks[-1], 1)):
                    return sized
                too_many_lanes = sized.lanes
    raise RunError(f"this classifier does not fit {board}; lower --top-k, or leave some columns out")


def faster_engine(config: IndexConfig, board: str, stored: Patterns) -> IndexConfig:
    """A bitmap with the same names, if one fits easily and takes fewer clocks on patterns like `stored`."""
    if not config.ordered:
        return config
    capacity, clocks = board_named(board).capacity, query_cycles(config, stored, stored)
    for lanes in _BITMAP_LANES:
        bitmap = with_names(config, config.names, engine="bitmap", lanes=min(lanes, config.names))
        if (
            blocks_needed(bitmap, board) <= _EASILY_ROUTED * capacity.block_rams
            and query_cycles(bitmap, stored, stored) < clocks
            and estimate_resources(bitmap, board).luts <= _EASILY_PLACED * capacity.luts
            and fits(bitmap, board)
        ):
            return bitmap
    return config


def with_spare_far_columns(
    encoder: TableEncoder, config: IndexConfig, board: str
) -> tuple[TableEncoder, IndexConfig]:
    """Columns for far rows cost no names, lanes or votes: they are added only if the board has room left."""
    capacity, roomy = board_named(board).capacity, encoder.with_far_columns(config.radius)
    wider = with_names(config, config.names, columns=roomy.columns)
    blocks = max(blocks_needed(config, board), _EASILY_ROUTED * capacity.block_rams)
    spare = (
        blocks_needed(wider, board) <= blocks
        and estimate_resources(wider, board).luts <= _EASILY_PLACED * capacity.luts
        and fits(wider, board)
    )
    return (roomy, wider) if spare else (encoder, config)


def _sizes(config: IndexConfig, board: str) -> Iterator[IndexConfig]:
    """For each number of lanes, the configuration with as many of its names as fit."""
    for lanes in _LANES:
        if lanes <= max(config.names // 32, 1):
            whole = with_names(config, config.names, lanes=lanes)
            if blocks_needed(whole, board) <= board_named(board).capacity.block_rams:
                yield whole
            elif names := min(names_that_fit(whole, board), config.names - 1):
                yield with_names(whole, names)
