"""Fitting a classifier to a board: first its names and votes, then its engine, then its spare columns."""

from collections.abc import Iterator
from functools import cache

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.devices.catalog import Board
from neural_cortex.hdl.estimate import blocks_needed, names_that_fit, with_names
from neural_cortex.hdl.estimate.clock import first_clock_mhz
from neural_cortex.hdl.estimate.resources import MOST_LOGIC

from .search import EASILY_PLACED, first_that_fits, memories_fit, routes_easily
from .speed import best_first, classifier_shapes, held_out, in_storing_order, sampled_clocks

_NEARLY_AS_MANY = 0.9
"""If no design holds every row, those that hold this share of the most are chosen among by speed."""
_FEWEST_CLOCKS = 16
"""A classifier gets no more lanes once a query takes this few clocks."""
_PRICE_OF_CROWDING = 2
"""A design that does not route easily must be this many times as fast as one that does."""


def names_on_board(config: IndexConfig, board: Board) -> int:
    """The most of the configuration's names that the memories hold, with whichever engine holds most."""
    return max((sized.names for sized in _sizes(config, board, config.names)), default=0)


def fitted_to_board(
    config: IndexConfig, board: Board, rows: Patterns, *, keep_top_k: bool, keep_names: bool = False
) -> IndexConfig:
    """Prefer names for as many of the `rows` as possible, then votes, then speed, then spare names."""
    needed = config.names if keep_names else len(rows)
    sizes = list(_sizes(config, board, needed))
    if keep_names and (most := max((size.names for size in sizes), default=0)) < needed:
        raise RunError(f"{board.name} has memory for {most:,} names of this classifier, not for {needed:,}")

    @cache
    def microseconds(sized: IndexConfig) -> float:
        stored, queries = held_out(rows[: sized.names])
        clocks = max(sampled_clocks(sized, in_storing_order(sized, stored), queries), _FEWEST_CLOCKS)
        return (
            clocks
            / first_clock_mhz(sized, board)
            * (1 if routes_easily(sized, board) else _PRICE_OF_CROWDING)
        )

    top_ks = [config.top_k, *(k for k in (16, 9, 5, 3, 1) if k < config.top_k and not keep_top_k)]
    while sizes:
        most = max(size.names for size in sizes)
        fewest = needed if most >= needed else _NEARLY_AS_MANY * most
        roomiest = [size for size in sizes if size.names >= fewest]
        for top_k, limit in (*((k, EASILY_PLACED) for k in top_ks), (top_ks[-1], MOST_LOGIC)):
            voting = (
                with_names(size, size.names, top_k=top_k) for size in best_first(roomiest, microseconds)
            )
            if chosen := first_that_fits(voting, board, limit):
                return chosen
        sizes = [] if keep_names else [size for size in sizes if size.names < fewest]
    raise RunError(f"this classifier does not fit {board.name}; lower --top-k, or leave some columns out")


def with_spare_far_columns(
    encoder: TableEncoder, config: IndexConfig, board: Board
) -> tuple[TableEncoder, IndexConfig]:
    """Columns for far rows cost no names, lanes or votes: they are added only if the board has room left."""
    roomy = encoder.with_far_columns(config.radius)
    wider = with_names(config, config.names, columns=roomy.columns)
    spare = routes_easily(wider, board) or blocks_needed(wider, board) <= blocks_needed(config, board)
    fits = spare and first_that_fits([wider], board, EASILY_PLACED)
    return (roomy, wider) if fits else (encoder, config)


def _sizes(config: IndexConfig, board: Board, needed: int) -> Iterator[IndexConfig]:
    """For each engine and number of lanes, as many names as fit. Spare ones go if they crowd the memories."""
    for whole in classifier_shapes(config):
        if easy := [each for each in (whole, with_names(whole, needed)) if routes_easily(each, board)]:
            yield easy[0]
        elif memories_fit(whole, board):
            yield whole
        elif names := min(names_that_fit(whole, board), config.names - 1):
            yield with_names(whole, names)
