"""Fitting a classifier to a board: first its names and votes, then its engine, then its spare columns."""

from collections.abc import Iterator

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.devices.catalog import Board
from neural_cortex.hdl.estimate import blocks_needed, names_that_fit, with_names
from neural_cortex.hdl.index.engines import RECORDS, engine_record

from .search import EASILY_PLACED, first_that_fits, memories_fit, query_microseconds, routes_easily


def names_on_board(config: IndexConfig, board: Board) -> int:
    """The most of the configuration's names that the memories hold, with whichever lanes hold most."""
    return max((sized.names for sized in _sizes(config, board)), default=0)


def fitted_to_board(config: IndexConfig, board: Board, needed: int, *, keep_top_k: bool) -> IndexConfig:
    """Prefer as many of the `needed` names as possible, then easy routing, then lanes, then spare names.

    If the logic is too large even so, fewer matches vote.
    """

    def preference(sized: IndexConfig) -> tuple[int, ...]:
        return min(sized.names, needed), routes_easily(sized, board), sized.lanes, sized.names

    for top_k in (config.top_k, *(k for k in (16, 9, 5, 3, 1) if k < config.top_k and not keep_top_k)):
        shapes = [with_names(config, names, top_k=top_k) for names in (config.names, needed)]
        sizes = sorted({size for shape in shapes for size in _sizes(shape, board)}, key=preference)[::-1]
        if chosen := first_that_fits(sizes, board, EASILY_PLACED):
            return chosen
    if chosen := first_that_fits((size for size in sizes if size.lanes == 1), board):
        return chosen
    raise RunError(f"this classifier does not fit {board.name}; lower --top-k, or leave some columns out")


def faster_engine(config: IndexConfig, board: Board, stored: Patterns) -> IndexConfig:
    """Another engine with the same names, if one fits easily and is faster on patterns like `stored`."""
    others = (
        with_names(config, config.names, engine=name, lanes=min(lanes, config.names))
        for name, record in RECORDS.items()
        if name != config.engine and (config.ordered or record.kind.holds_sets)
        for lanes in record.classifier_lanes
    )
    present = query_microseconds(config, board, stored, stored)
    faster = (
        other
        for other in others
        if routes_easily(other, board) and query_microseconds(other, board, stored, stored) < present
    )
    return first_that_fits(faster, board, EASILY_PLACED) or config


def with_spare_far_columns(
    encoder: TableEncoder, config: IndexConfig, board: Board
) -> tuple[TableEncoder, IndexConfig]:
    """Columns for far rows cost no names, lanes or votes: they are added only if the board has room left."""
    roomy = encoder.with_far_columns(config.radius)
    wider = with_names(config, config.names, columns=roomy.columns)
    spare = routes_easily(wider, board) or blocks_needed(wider, board) <= blocks_needed(config, board)
    fits = spare and first_that_fits([wider], board, EASILY_PLACED)
    return (roomy, wider) if fits else (encoder, config)


def _sizes(config: IndexConfig, board: Board) -> Iterator[IndexConfig]:
    """For each number of lanes, the configuration with as many of its names as fit."""
    for lanes in engine_record(config).classifier_lanes:
        if lanes <= max(config.names // 32, 1):
            whole = with_names(config, config.names, lanes=lanes)
            if memories_fit(whole, board):
                yield whole
            elif names := min(names_that_fit(whole, board), config.names - 1):
                yield with_names(whole, names)
