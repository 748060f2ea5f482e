"""Ranking by a sweep of the counters, for top-k, a margin, Jaccard similarity or dense columns."""

from dataclasses import replace
from typing import Any, NamedTuple

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import any_of
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, register
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.lib.probes import Probed

from ...engine import Scoring, score_shape
from ...selection import Selector
from ..bitmap.selection import BestTracker as RowTracker
from .banks import CounterBanks
from .contents import Image
from .counting import Counting
from .dense import DenseColumns, column_ports
from .entries import EntryMemory
from .shape import SweepShape
from .tally import tally


class _Word(NamedTuple):
    """One read of the sweep. `scores` follow it by the latency of a sort key, and `sizes` a clock sooner."""

    read: Any
    last: Any
    address: Any
    query_size: Any
    scores: list[Any]
    sizes: list[Any]


class CounterSweep(Probed, Counting):
    """Reads a search's counters, up to the highest name ever written, adds the dense columns, and ranks.

    It reads a word of `SweepShape.width` names a clock, and pauses between bursts while the selector is full.
    With two banks of counters, the next search is counted meanwhile. `is_wipe` is high throughout a wipe,
    during which `wiped` must count through every word of the counters and of the bitmaps.
    """

    def __init__(self, config: IndexConfig, image: Image | None, scoring: Scoring) -> None:
        self._image, self._scoring = image, scoring
        self._shape = shape = SweepShape.of(config)
        self._as_rows = replace(config, lanes=shape.width, postings=None)  # To the ranking, a word is a row.
        self._dense = dense = DenseColumns(config, shape, image) if config.dense else None
        self._count_latency = dense.latency if dense else 1 + CounterBanks.LATENCY
        self._key_latency = self._count_latency + bool(dense) + 1
        self.edit_clocks = dense.edit_clocks if dense else 0
        super().__init__(
            config,
            radius=In(range(config.radius + 1)),
            is_wipe=In(1),
            wiped=In(range(max(shape.words, shape.bitmap_words))),
            **(column_ports(config) if dense else {}),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, shape, dense = self._config, self._shape, self._dense
        own_word = self.row[exact_log2(shape.group) :]
        top_word = Signal(range(shape.words), init=self._image.top_row // shape.group if self._image else 0)
        above_top = delay_flag(m, self.write & (own_word > top_word), name="above_top")
        with m.If(self.wiping):
            m.d.sync += top_word.eq(0)
        with m.Elif(above_top):
            m.d.sync += top_word.eq(own_word)

        # A bank is the sweep's from `walked` until its last word is read.
        counting_bank, swept_bank = (
            Signal(range(shape.banks), name=name) for name in ("counting_bank", "swept_bank")
        )
        queries = Array(
            Signal.like(self.entry, name=f"query{bank}", reset_less=True) for bank in range(shape.banks)
        )
        word = Signal(range(shape.words))
        starts, continues, read, last, needs_bank = (
            Signal(name=name) for name in ("starts", "continues", "read", "last", "needs_bank")
        )
        has_space = Signal(init=1)
        counted = tally(m, self.walked, read & last, shape.banks, "counted")
        m.d.comb += [
            starts.eq(counted[0] & has_space & ~continues & (dense.ready if dense else 1)),
            read.eq(starts | continues),
            last.eq(word == top_word),
            self.probing_starts.eq(self.start),
            self.searched.eq(needs_bank & ~counted[-1]),
        ]
        m.d.sync += [
            needs_bank.eq(self.walked | (needs_bank & counted[-1])),
            continues.eq(read & ~last & ~word[: exact_log2(shape.slices)].all()),
        ]
        with m.If(self.walked):
            m.d.sync += [queries[counting_bank].eq(self.entry), counting_bank.eq(counting_bank + 1)]
        with m.If(read & last):
            m.d.sync += [word.eq(0), swept_bank.eq(swept_bank + 1)]
        with m.Elif(read):
            m.d.sync += word.eq(word + 1)

        visited = Mux(self.wiping, self.wiped[: len(word)], word)
        swept = Cat(self.wiping | (read & (swept_bank == bank)) for bank in range(shape.banks))
        counts = self._add_banks(m, counting_bank, swept, visited)
        chosen = self._chosen_names(m)
        if dense:
            m.submodules.dense = dense
            forward(m, self, dense, (*column_ports(config), "is_wipe", "wiping", "wiped"))
            m.d.comb += [
                dense.start.eq(starts),
                dense.continues.eq(continues),
                dense.last_burst.eq(top_word[exact_log2(shape.slices) :]),
                dense.word.eq(own_word),
                dense.chosen.eq(chosen),
            ]
            counts = [
                delay(m, (count + more)[: len(count)], name=f"count{name}")
                for name, (count, more) in enumerate(zip(counts, dense.counts, strict=True))
            ]
        entries = self._add_entries(m, read, visited, own_word, chosen, self._key_latency - 1)

        query = Signal.like(self.entry, name="query")
        m.d.comb += query.eq(queries[swept_bank])
        context = delay(m, query.context, self._key_latency - 1, name="query_context")
        scores, sizes = [], []
        for name, (count, entry) in enumerate(zip(counts, entries, strict=True)):
            score = register(f"score{name}", score_shape(config))
            m.d.sync += score.eq(Mux(entry.context == context, self._scoring(count), 0))
            scores.append(score)
            sizes.append(entry.size)
        rank = self._select if config.needs_sweep else self._track
        m.d.comb += has_space.eq(rank(m, _Word(read, last, word, query.size, scores, sizes)))
        self.probe(counted=counted, read=read, needs_bank=needs_bank)
        return m

    def _select(self, m: Module, word: _Word) -> Any:
        """Rank the names. Returns whether a burst may start."""
        latency = self._key_latency
        m.submodules.selector = selector = Selector(
            self._as_rows, latency + self._shape.slices - 1, spaced=self._shape.in_flight == 1
        )
        forward(m, self, selector, ("radius", "ranked", "match"))
        sizes = delay(m, Cat(word.sizes), name="sizes")
        for name, (key, score) in enumerate(zip(selector.sort_keys, word.scores, strict=True)):
            m.d.comb += [key.score.eq(score), key.not_size.eq(~sizes.word_select(name, len(self.size)))]
        m.d.comb += [
            selector.valid.eq(delay_flag(m, word.read, latency)),
            selector.last.eq(delay(m, word.last, latency)),
            selector.row.eq(delay(m, word.address, latency)),
            selector.query_size.eq(delay(m, word.query_size, latency, name="query_size")),
            self.query_size.eq(selector.ranked_size),
        ]
        return selector.has_space

    def _track(self, m: Module, word: _Word) -> Any:
        """Find only the best name by frequency, with a comparator tree. A burst may always start."""
        m.submodules.tracker = tracker = RowTracker(self._as_rows, self._key_latency)
        for name, (key, score, size) in enumerate(
            zip(tracker.sort_keys, word.scores, word.sizes, strict=True)
        ):
            inverted = (self._config.longest - size)[: len(key.inverted_size)]
            m.d.comb += [key.score.eq(score), key.inverted_size.eq(delay(m, inverted, name=f"size{name}"))]
        m.d.comb += [
            tracker.valid.eq(word.read),
            tracker.row.eq(word.address),
            self.match.eq(tracker.match),
            self.ranked.eq(delay_flag(m, word.read & word.last, tracker.latency, name="ranked")),
            self.query_size.eq(delay(m, word.query_size, tracker.latency, name="query_size")),
        ]
        return 1

    def _add_banks(self, m: Module, counting_bank: Any, swept: Any, word: Any) -> list[Any]:
        """Returns the counts of the names of `word`, in their order."""
        config, shape = self._config, self._shape
        lead = self._count_latency - CounterBanks.LATENCY
        swept, word = delay(m, swept, lead, name="swept"), delay(m, word, lead, name="swept_word")
        lanes = [CounterBanks(config, shape, preloaded=self._image is not None) for _ in self.postings]
        for lane, (banks, posting) in enumerate(zip(lanes, self.postings, strict=True)):
            m.submodules[f"counters{lane}"] = banks
            m.d.comb += [banks.posting.eq(posting), banks.bank.eq(counting_bank)]
            m.d.comb += [banks.swept.eq(swept), banks.word.eq(word)]
        return [banks.counts[row] for row in range(shape.group) for banks in lanes]

    def _chosen_names(self, m: Module) -> Any:
        """The bit of the job's name within its word, or every bit in a wipe."""
        row = self.row[: exact_log2(self._shape.group)]
        rows = (Mux(self.is_wipe | (row == index), self.selected, 0) for index in range(self._shape.group))
        return delay(m, Cat(rows), name="chosen")

    def _add_entries(self, m: Module, read: Any, word: Any, own_word: Any, chosen: Any, latency: int) -> Any:
        """Returns the entries of `word`, `latency` clocks after it."""
        config, shape, image = self._config, self._shape, self._image
        m.submodules.entries = memory = EntryMemory(config, shape, image and image.entry_words(shape))
        lead = latency - memory.LATENCY
        visits = delay_flag(m, read | self.wiping, lead, name="visits")
        m.d.comb += [
            memory.word.eq(Mux(visits, delay(m, word, lead, name="entry_word"), own_word)),
            memory.write.eq(delay_flag(m, self.write) | delay_flag(m, self.wiping, lead)),
            memory.chosen.eq(chosen),
            memory.new_entry.eq(self.entry),
        ]
        if not config.ordered:
            sizes = [Mux(bit, entry.size, 0) for bit, entry in zip(chosen, memory.entries, strict=True)]
            m.d.comb += self.size.eq(any_of(m, sizes, "size").value)
        return memory.entries
