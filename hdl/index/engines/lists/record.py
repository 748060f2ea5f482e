"""The list engine's record."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.dense import tallest_columns
from neural_cortex.golden.index.engines import LIST
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.traffic import columns_and_postings_read
from neural_cortex.hdl.devices.tiling import RamShape

from ..record import EngineRecord, bits_for
from .cycles import query_cycles
from .shape import SweepShape, dense_table, is_swept, most_dense_features, repeat_filters

if TYPE_CHECKING:
    from ...engine import Engine

_DENSE_CHOICES = (32, 64, 128, 256, 512)
_LEAST_GAIN = 1.15
_TRIAL_QUERIES = 24
# The costs of simulation, in the time that following one posting takes.
_COST_PER_SWEPT_NAME = 1
_COST_OF_COMPILING_BITMAPS = 1 << 26


class _Links(NamedTuple):
    """The sizes of `Geometry`, which cannot be imported without Amaranth."""

    pages: int
    words: int
    head_bits: int
    link_bits: int

    @classmethod
    def of(cls, config: IndexConfig) -> "_Links":
        runs, run = config.rows, 1 if config.ordered else 1 << bits_for(config.longest)
        if config.pooled:
            run = 8 if config.lane_postings >= 32 * config.rows else 4
            padded = config.lane_postings + min(config.rows, config.lane_postings) * (run - 1)
            runs = min(padded // run, config.rows * -(-config.longest // run))
        pointer_bits, feature_bits = bits_for(runs * run), bits_for(config.columns + config.ordered)
        return cls(runs, config.regions * runs * run, pointer_bits + 1, max(pointer_bits, feature_bits) + 1)


def intake_rams(config: IndexConfig) -> list[RamShape]:
    feature_bits, places = bits_for(config.columns), config.regions if config.ordered else config.longest
    repeats = (
        []
        if config.ordered
        else [RamShape(1, config.columns), RamShape(max(feature_bits, 1), config.longest)]
    )
    return [
        RamShape(max(feature_bits + config.ordered, 1), 2 << bits_for(places)),
        *repeats * repeat_filters(config),
    ]


def _counter_rams(config: IndexConfig) -> tuple[list[RamShape], list[RamShape]]:
    """Each lane's, and those that the lanes share."""
    score_bits, entry_bits = config.max_score.bit_length(), config.longest.bit_length() + config.context_bits
    if not is_swept(config):
        return [RamShape(config.epoch_bits + score_bits + entry_bits, config.rows)], []
    shape, number_bits = SweepShape.of(config), bits_for(len(config.dense))
    shared = [RamShape(shape.width * entry_bits, shape.words)]
    if config.dense:
        shared += [
            dense_table(config),
            RamShape(max(number_bits, 1), 2 << bits_for(most_dense_features(config))),
            *[RamShape(shape.width, shape.bitmap_words)] * shape.slices,
        ]
    return [RamShape(shape.group * score_bits, shape.words)] * shape.banks, shared


class ListRecord(EngineRecord):
    kind = LIST
    classifier_lanes = (16, 8, 4, 2, 1)
    pools_postings = True

    def rtl(self, config: IndexConfig, contents: Contents | None) -> "Engine":
        from .engine import ListEngine

        return ListEngine(config, contents)

    def rams(self, config: IndexConfig) -> list[RamShape]:
        links, (lane, shared) = _Links.of(config), _counter_rams(config)
        lane.append(RamShape(links.link_bits, links.words, spram_able=True))
        patterns, *repeats = intake_rams(config)
        shared += [
            patterns,
            RamShape(links.head_bits * config.lanes, config.regions * config.columns),
            *repeats,
        ]
        if config.pooled:
            page_bits, row_bits = (max(bits_for(count), 1) for count in (links.pages, config.rows))
            shared += [RamShape(page_bits, config.names), RamShape(page_bits * config.lanes, links.pages)]
            lane.append(RamShape(row_bits, links.pages))
        return shared + lane * config.lanes

    def query_cycles(self, config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
        return query_cycles(config, stored, queries)

    def bits_read(self, config: IndexConfig, stored: Patterns, queries: Patterns, radius: int) -> int:
        columns, postings = columns_and_postings_read(config, stored, queries, radius)
        links, ((counter, *_), shared) = _Links.of(config), _counter_rams(config)
        bits = columns * config.lanes * links.head_bits + postings * (links.link_bits + counter.width)
        if is_swept(config):
            width = SweepShape.of(config).width
            words, dense = -(-len(stored) // width), int(np.isin(queries.features, config.dense).sum())
            bits += words * (len(queries) * (config.lanes * counter.width + shared[0].width) + dense * width)
        return bits

    def shapes(self, config: IndexConfig, stored: Patterns) -> list[IndexConfig]:
        """With no dense columns, and then with more and more of the tallest, while they add speed."""
        plain = replace(config, dense=())
        if config.ordered or len(stored) < 2:
            return [plain]
        # A stored set meets its own postings, so those that stand in for queries are held out.
        trials = min(_TRIAL_QUERIES, len(stored) // 2)
        held, queries = stored[:-trials], stored[-trials:]
        shapes, least = [], math.inf
        for shape in (plain, *(replace(config, dense=tallest_columns(stored, n)) for n in _DENSE_CHOICES)):
            if (clocks := query_cycles(shape, held, queries).mean()) * _LEAST_GAIN < least:
                shapes.append(shape)
                least = clocks
        return shapes

    def lanes_are_copies(self, config: IndexConfig) -> bool:
        # A sweep that reads several rows at once reads fewer when there are many lanes.
        alone = replace(config, names=config.rows, lanes=1, postings=None)
        return not (config.dense or (is_swept(config) and SweepShape.of(alone).group > 1))

    def meets_board_clock(self, config: IndexConfig) -> bool:
        return super().meets_board_clock(config) and not config.dense

    def simulation_cost(self, config: IndexConfig, searches: int, postings: int) -> float:
        swept = searches * config.names * _COST_PER_SWEPT_NAME * is_swept(config)
        return postings + swept + _COST_OF_COMPILING_BITMAPS * bool(config.dense)
