"""The sizes of the packed engine. They need no Amaranth, so the estimates share them."""

from dataclasses import dataclass

from neural_cortex.golden.index.config import IndexConfig

from ...selector_shape import has_early_floor

MOST_BOXES_PER_WORD = 32
MOST_SEEDS = 8
QUEUED_WORDS = 8
"""How far the picker's filtering of bounds may run ahead of its reading of rows."""
SELECTOR_CLOCKS = 8
"""From a row reaching the selector until it has raised the floor."""
URGENT_WORDS = 16
"""A search's last box words go before the older search's rows, so that its bounds are ready in time."""
FEWEST_BOUNDED_ROWS = 64
"""With fewer rows, reading them all is quicker than waiting for their bounds."""


@dataclass(frozen=True)
class Geometry:
    """Each lane's memory has a word for every row, followed by the words that hold the rows' boxes.

    A box is the least and the greatest level of each region among a row's names. These two corners are stored
    like names, in an even lane and the odd lane after it. Without `bounded` there are no boxes, and the
    engine is an exhaustive scan.
    """

    config: IndexConfig
    bounded: bool

    @classmethod
    def of(cls, config: IndexConfig) -> "Geometry":
        return cls(config, bounded=config.lanes >= 4 and config.rows >= FEWEST_BOUNDED_ROWS)

    @property
    def level_bits(self) -> int:
        return (self.config.columns + self.config.radius).bit_length()

    @property
    def gap(self) -> int:
        """The level that stands for a gap. It is beyond the radius of every feature, so it scores nothing."""
        return (1 << self.level_bits) - 1

    @property
    def entry_bits(self) -> int:
        """A name's levels, size and context, and the flag of a box."""
        config = self.config
        levels = config.regions * self.level_bits
        return levels + config.longest.bit_length() + config.context_bits + self.bounded

    @property
    def scorer_latency(self) -> int:
        """Subtracting, clipping, and a tree of adders."""
        return 2 + (self.config.regions - 1).bit_length()

    @property
    def place_bits(self) -> int:
        """The low bits of a row's number give its box's place in a word, and the others give the word."""
        return min(max(self.config.lanes // 2, 1), MOST_BOXES_PER_WORD).bit_length() - 1

    @property
    def boxes_per_word(self) -> int:
        return 1 << self.place_bits

    @property
    def box_words(self) -> int:
        return -(-self.config.rows // self.boxes_per_word) if self.bounded else 0

    @property
    def depth(self) -> int:
        return self.config.rows + self.box_words

    @property
    def seeds(self) -> int:
        """Seed s of a search is the row with the highest bound among those whose number is s mod `seeds`."""
        return min(self.boxes_per_word, MOST_SEEDS, 1 << self.config.rows.bit_length() - 1)

    @property
    def settle_clocks(self) -> int:
        """From scoring a search's last seed until the k-th score has risen enough to skip rows by it."""
        config = self.config
        if config.rank == "frequency" and has_early_floor(config):
            return SELECTOR_CLOCKS
        # The selector takes a clock for each name that contends, and all do until it has a floor.
        contenders = min(self.seeds * config.lanes, 16 + 3 * config.ranks)
        return SELECTOR_CLOCKS + contenders + config.similarity_bits * (config.rank == "jaccard")
