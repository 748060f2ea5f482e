"""The list engine's record."""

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
from .shape import SweepShape, is_swept, most_dense_features

if TYPE_CHECKING:
    from ...engine import Engine

_DENSE_CHOICES = (32, 64, 128, 256, 512)
_LEAST_SAVING = 0.2
"""More dense columns are worth trying only if they hold this share of the postings that are left to read."""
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


def _counter_rams(config: IndexConfig) -> tuple[list[RamShape], list[RamShape]]:
    """Each lane's, and those that the lanes share."""
    score_bits, entry_bits = config.max_score.bit_length(), config.longest.bit_length() + config.context_bits
    if not is_swept(config):
        return [RamShape(config.epoch_bits + score_bits + entry_bits, config.rows)], []
    shape, number_bits = SweepShape.of(config), bits_for(len(config.dense))
    shared = [RamShape(shape.width * entry_bits, shape.words)]
    if config.dense:
        shared += [
            RamShape(number_bits + 1, config.dense[-1] + 1),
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
        links, feature_bits = _Links.of(config), bits_for(config.columns)
        places = config.regions if config.ordered else config.longest
        lane, shared = _counter_rams(config)
        lane.append(RamShape(links.link_bits, links.words, spram_able=True))
        shared += [
            RamShape(max(feature_bits + config.ordered, 1), 2 << bits_for(places)),
            RamShape(links.head_bits * config.lanes, config.regions * config.columns),
        ]
        if not config.ordered:
            shared += [RamShape(1, config.columns), RamShape(max(feature_bits, 1), config.longest)]
        if config.pooled:
            page_bits, row_bits = (max(bits_for(count), 1) for count in (links.pages, config.rows))
            shared.append(RamShape(page_bits, config.names))
            lane += [RamShape(page_bits, links.pages), RamShape(row_bits, links.pages)]
        return shared + lane * config.lanes

    def query_cycles(self, config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
        from .cycles import query_cycles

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
        """With no dense columns, and then with more and more of the tallest."""
        shapes = [replace(config, dense=())]
        if config.ordered:
            return shapes
        left = columns_and_postings_read(shapes[0], stored, stored, 0)[1]
        for count in _DENSE_CHOICES:
            shape = replace(config, dense=tallest_columns(stored, count))
            postings = columns_and_postings_read(shape, stored, stored, 0)[1]
            if postings < (1 - _LEAST_SAVING) * left:
                shapes.append(shape)
                left = postings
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
