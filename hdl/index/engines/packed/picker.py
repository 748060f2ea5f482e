"""The second pass of a search: the rows that their bounds cannot rule out."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.arithmetic import exceeds, several
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold
from neural_cortex.hdl.lib.queue import Queue
from neural_cortex.hdl.lib.ram import READ_LATENCY

from ...engine import score_shape
from .bounds import bounds_ports
from .geometry import QUEUED_WORDS, Geometry
from .layout import schedule_ports

FILTER_CLOCKS = READ_LATENCY + 1


class RowPicker(wiring.Component):
    """Asks for a search's seeds, and then for each other row whose bound reaches `least_score`.

    It takes a search once `first_pass` has its bounds. The next search's bounds have the lanes while the
    seeds raise `least_score`, between rows, and when they are urgent. A row whose bound equals
    `least_score` is read, since it may hold a tie with a smaller size or a lower name. `score_latency` is
    the clocks from asking for a row until the selector has it. `leaves_lanes` is the inverse of `valid`.
    `schedule_ports` describes the other ports.
    """

    def __init__(self, geometry: Geometry, score_latency: int) -> None:
        self._geometry = geometry
        self._score_latency = score_latency
        ports = {name: port for name, port in schedule_ports(geometry).items() if name != "start"}
        super().__init__(
            {
                **ports,
                "first_pass": In(wiring.Signature(bounds_ports(geometry))),
                "least_score": In(score_shape(geometry.config)),
                "leaves_lanes": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, first_pass = self._geometry, self.first_pass
        active = Signal()
        m.d.comb += [self.takes.eq(first_pass.done & ~active), first_pass.taken.eq(self.takes)]
        seeds = hold(m, first_pass.seeds, ~active, name="seeds")

        seeding = Signal()
        seed = Signal(range(geometry.seeds), reset_less=True)
        asks_seed = seeding & self.has_space
        seeded = asks_seed & (seed == geometry.seeds - 1)
        m.d.sync += [seeding.eq(self.takes | (seeding & ~seeded)), seed.eq(Mux(seeding, seed + asks_seed, 0))]

        # By then the previous search has left the lanes, so `least_score` is no longer its own.
        settled = delay_flag(m, seeded, self._score_latency + geometry.settle_clocks, name="settled")
        words = self._filter(m, seeds, settled)
        asks_row, row, ends = self._pick(m, words, self.has_space & ~first_pass.urgent)
        asks, stays_active = asks_seed | asks_row | ends, self.takes | (active & ~ends)
        m.d.sync += [
            self.valid.eq(asks),
            self.row.eq(Mux(seeding, Cat(seed, seeds[seed]), row)),
            self.last.eq(ends),
            active.eq(stays_active),
        ]
        # These reach every region, and without a reset they can be placed among the data registers.
        m.d.comb += [
            self.blank.eq(delay(m, ends, name="blank")),
            self.free.eq(delay(m, ~stays_active, name="free")),
            self.leaves_lanes.eq(delay(m, ~asks, name="leaves_lanes")),
        ]
        return m

    def _filter(self, m: Module, seeds: Any, start: Any) -> Any:
        """A stream of the words of bounds that have rows to read, and of the last word.

        It goes round from the word of a seed, because the rows to read lie near the seeds.
        """
        geometry, first_pass = self._geometry, self.first_pass
        word, top_word = first_pass.asked_word, self.top_row[geometry.place_bits :]
        position_bits = len(seeds[0]) - len(word)
        remaining = Signal.like(word, name="remaining_words", reset_less=True)
        filtering = Signal()
        has_room = Signal()
        reads, last = filtering & has_room, remaining == 0
        with m.If(start):
            m.d.sync += [filtering.eq(1), word.eq(seeds[0][position_bits:]), remaining.eq(top_word)]
        with m.Elif(reads):
            m.d.sync += [filtering.eq(~last), word.eq(Mux(word == top_word, 0, word + 1))]
            m.d.sync += remaining.eq(remaining - 1)

        wanted = []
        arriving = delay(m, word, READ_LATENCY - 1, name="arriving_word")
        holds_seed = [delay(m, seed[position_bits:] == arriving, name="holds_seed") for seed in seeds]
        for place, bound in enumerate(first_pass.bounds):
            position, seed = divmod(place, geometry.seeds)
            is_seed = holds_seed[seed] & (seeds[seed][:position_bits] == position)
            wanted.append(~is_seed & (bound != 0) & ~exceeds(self.least_score, bound))

        layout = data.StructLayout({"last": 1, "word": len(word), "places": len(wanted)})
        capacity = QUEUED_WORDS + FILTER_CLOCKS + 2
        m.submodules.words = words = Queue(layout, capacity)
        m.d.comb += [
            words.item.last.eq(delay(m, last, FILTER_CLOCKS, name="last_word")),
            words.item.word.eq(delay(m, arriving, FILTER_CLOCKS - READ_LATENCY + 1)),
            words.item.places.eq(delay(m, Cat(wanted), name="wanted")),
            words.push.eq(
                delay_flag(m, reads, FILTER_CLOCKS, name="filtered")
                & (words.item.places.any() | words.item.last)
            ),
        ]
        waiting = Signal(range(capacity + 1))
        m.d.sync += [
            waiting.eq(waiting + words.push - (words.out.valid & words.out.ready)),
            has_room.eq(waiting < QUEUED_WORDS),
        ]
        return words.out

    def _pick(self, m: Module, words: Any, may_ask: Any) -> tuple[Any, Any, Any]:
        """Whether a row is asked for, that row, and whether the search's blank last row is asked for."""
        current = Signal.like(words.payload, name="current_word", reset_less=True)
        loaded = Signal()
        places = current.places
        # Written as gates, these are quicker than the carry chain of `places - 1`.
        lowest = Cat(bit & ~places[:place].any() for place, bit in enumerate(places))
        others = places & ~lowest
        place = Cat(
            Cat(bit for place, bit in enumerate(lowest) if place >> weight & 1).any()
            for weight in range(self._geometry.place_bits)
        )
        asks = loaded & may_ask
        ends = asks & ~places.any()
        m.d.comb += words.ready.eq(~loaded | (may_ask & ~several(places) & ~(current.last & places.any())))
        with m.If(words.ready):
            m.d.sync += [current.eq(words.payload), loaded.eq(words.valid)]
        with m.Elif(may_ask):
            m.d.sync += places.eq(others)
        return asks & places.any(), Cat(place, current.word), ends
