"""Fitting a classifier to a board: first its names and votes, then its engine, then its spare columns."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.devices.catalog import Board
from neural_cortex.hdl.estimate import blocks_needed, names_that_fit, with_names
from neural_cortex.hdl.estimate.clock import first_clock_mhz
from neural_cortex.hdl.estimate.encoder import board_beside
from neural_cortex.hdl.estimate.resources import MOST_LOGIC
from neural_cortex.hdl.index.engines import engine_record

from .search import EASILY_PLACED, FitTest, first_that_fits, memories_fit, price_of_crowding, routes_easily
from .speed import best_first, classifier_shapes, held_out, in_storing_order, sampled_clocks

_PRICE_OF_NAMES = 4
"""If no design holds every row, one with fewer names must be faster by this power of their ratio."""
_FEWEST_CLOCKS = 16
"""A classifier gets no more lanes once a query takes this few clocks."""
_LUTS_PER_REGION = 600


def regions_on_board(board: Board) -> int:
    """As many as leave its logic room for several lanes."""
    return board.capacity.luts // _LUTS_PER_REGION


def names_beside(encoder: TableEncoder, config: IndexConfig, board: Board) -> int:
    """Like `names_on_board`, in the room that the encoder leaves. It must leave half of the logic."""
    try:
        left = board_beside(encoder, board)
    except RunError:
        return 0
    return names_on_board(config, left) if 2 * left.capacity.luts >= board.capacity.luts else 0


def names_on_board(config: IndexConfig, board: Board) -> int:
    """The most of the configuration's names that the memories hold, with whichever engine holds most."""
    return max((sized.names for sized in _sizes(config, board, config.names)), default=0)


class Needs(NamedTuple):
    """What a classifier asks of a board, besides its configuration."""

    names: int
    """Enough for every row."""
    fixed_names: bool = False
    fixed_top_k: bool = False
    more_columns: int | None = None
    """It gets this many only if the board has room left for them."""
    enough_names: int = 0
    """If not every row fits, speed is bought with names only down to this many."""
    fewest_clocks: float = 0
    """What the encoder takes for a row, so that a quicker index would only wait."""


def fitted_to_board(config: IndexConfig, board: Board, rows: Patterns, needs: Needs) -> IndexConfig:
    """Prefer names for every row, then votes and witnesses, then speed on the `rows`, then spare names."""
    fewest_clocks = max(needs.fewest_clocks, _FEWEST_CLOCKS)

    @cache
    def sizes(ranks: int) -> list[IndexConfig]:
        witnesses = min(config.witnesses, ranks) if ranks > 1 else 0
        fewer = {"top_k": min(config.top_k, ranks), "witnesses": witnesses, "quorum": None}
        return list(_sizes(with_names(config, config.names, **fewer), board, min(needs.names, config.names)))

    @cache
    def price(sized: IndexConfig) -> float:
        stored, queries = held_out(rows[: sized.names])
        clocks = max(sampled_clocks(sized, in_storing_order(sized, stored), queries), fewest_clocks)
        clocks *= engine_record(sized).sprawl(sized) ** 2  # so that twice the lanes never pay
        shortage = math.pow(max(needs.names / sized.names, 1), _PRICE_OF_NAMES)
        return clocks / first_clock_mhz(sized, board) * price_of_crowding(sized, board) * shortage

    def ranked(ranks: int, fewest_names: int) -> Iterator[IndexConfig]:
        return best_first((size for size in sizes(ranks) if size.names >= fewest_names), price)

    def widened(plain: IndexConfig) -> IndexConfig | None:
        wider = with_names(plain, plain.names, columns=needs.more_columns or plain.columns)
        spare = routes_easily(wider, board) or blocks_needed(wider, board) <= blocks_needed(plain, board)
        return first_that_fits([wider] * spare, board, EASILY_PLACED)

    most = max((size.names for size in sizes(config.ranks)), default=0)
    if needs.fixed_names and most < needs.names:
        raise RunError(
            f"{board.name} has memory for {most:,} names of this classifier, not for {needs.names:,}"
        )
    floors = [needs.names if most >= needs.names else min(needs.enough_names, most)]
    floors += [] if needs.fixed_names else [most // 2, most // 8]
    # On a large board the best design fits, so that its logic is the only one to count.
    if most and (chosen := widened(next(ranked(config.ranks, floors[0])))):
        return chosen
    fewest_ranks = config.top_k if needs.fixed_top_k else 1
    ladder = [config.ranks, *(ranks for ranks in (16, 9, 5, 3, 1) if fewest_ranks <= ranks < config.ranks)]
    fit = FitTest(board)
    for fewest_names in floors:
        for ranks, limit in (*((each, EASILY_PLACED) for each in ladder), (ladder[-1], MOST_LOGIC)):
            if chosen := fit.first(ranked(ranks, fewest_names), limit):
                return widened(chosen) or chosen
    raise RunError(f"this classifier does not fit {board.name}; lower --top-k, or leave some columns out")


def _sizes(config: IndexConfig, board: Board, needed: int) -> Iterator[IndexConfig]:
    """For each engine and number of lanes, as many names as fit. Spare ones go if they crowd the memories."""
    # A memory that moves into flip-flops to make room for more names takes the logic that the votes need.
    unspilled = board if board.chip.has_lut_ram else replace(board, chip=board.chip._replace(fabric_bits=0))
    for whole in classifier_shapes(config):
        if easy := [each for each in (whole, with_names(whole, needed)) if routes_easily(each, board)]:
            yield easy[0]
        elif memories_fit(whole, board):
            yield whole
        elif names := min(names_that_fit(whole, unspilled) or names_that_fit(whole, board), config.names - 1):
            yield with_names(whole, names)
