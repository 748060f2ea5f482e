"""The external engine's record."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Contents
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.dense import tallest_columns
from neural_cortex.golden.index.engines import EXTERNAL
from neural_cortex.golden.index.external import WORD_BITS
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.devices.tiling import RamShape

from ..lists.record import intake_rams
from ..lists.shape import dense_table
from ..record import EngineRecord, bits_for
from .cycles import Traffic, query_cycles
from .shape import most_hits

if TYPE_CHECKING:
    from ...engine import Engine


class ExternalRecord(EngineRecord):
    kind = EXTERNAL
    lane_choices = classifier_lanes = (1,)

    def rtl(self, config: IndexConfig, contents: Contents | None) -> "Engine":
        from .engine import ExternalEngine

        return ExternalEngine(config, contents)

    def rams(self, config: IndexConfig) -> list[RamShape]:
        memory = config.memory_map
        hit_bits = bits_for(config.columns) + bits_for(memory.words) + bits_for(memory.rows) + WORD_BITS
        return [
            *intake_rams(config),
            *([dense_table(config)] if config.dense else []),
            RamShape(WORD_BITS * config.max_score.bit_length() + 1, memory.rows),
            RamShape(bits_for(memory.rows), memory.rows),
            RamShape(hit_bits, most_hits(config)),
        ]

    def query_cycles(self, config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
        return query_cycles(config, stored, queries)

    def bits_read(self, config: IndexConfig, stored: Patterns, queries: Patterns, radius: int) -> int:
        """Those of the external memory alone."""
        read = Traffic.of(config, stored, queries)
        return WORD_BITS * round(float((read.column_words + read.entry_words).sum()))

    def shapes(self, config: IndexConfig, stored: Patterns) -> list[IndexConfig]:
        """A column is both smaller and quicker as a bitmap if it holds more names than that has words."""
        tall = np.count_nonzero(np.bincount(stored.features) * WORD_BITS > len(stored))
        with suppress(InputError):  # The bitmaps of very many names may not fit.
            return [replace(config, dense=tallest_columns(stored, int(tall)))]
        return [config]

    def meets_board_clock(self, config: IndexConfig) -> bool:
        return True
