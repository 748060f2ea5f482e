"""Keeping the memory busy: bursts go out well ahead of their words, and lists are followed as they arrive."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import BLOCK_WORDS, WORD_BITS
from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold, register
from neural_cortex.hdl.lib.queue import Queue

BLOCK_BITS = exact_log2(BLOCK_WORDS)
LANE_BITS = exact_log2(WORD_BITS)
"""A name's lane is its bit in a word of a bitmap."""
_CAPACITY = 17
_MOST_ACTIVE = _CAPACITY - 4
"""Three bursts may be taken before the count shows them, and a link is queued before its chunk has ended."""


def one_hot(lane: Any) -> Any:
    return Cat(lane == each for each in range(WORD_BITS))


def burst_layout(config: IndexConfig) -> data.StructLayout:
    """The word at `address` and `extra` more of its block. If `is_list`, they start with a pointer."""
    address = range(config.memory_map.words)
    return data.StructLayout(
        {"write": 1, "is_list": 1, "address": address, "extra": BLOCK_BITS, "feature": range(config.columns)}
    )


def word_layout(config: IndexConfig) -> data.StructLayout:
    """A word that was read. As a posting or as part of a bitmap, it stands for the `names` of `row`."""
    memory = config.memory_map
    place = {"address": range(memory.words), "last": 1, "is_list": 1, "feature": range(config.columns)}
    return data.StructLayout({"data": WORD_BITS, "row": range(memory.rows), "names": WORD_BITS, **place})


class Fetcher(wiring.Component):
    """Turns bursts into the memory's requests, and gives each word that comes back with its meaning.

    The pointer that starts a list's burst is not given. It is followed, so many lists take turns, a chunk at
    a time, and hide one another's latency. `word` has no back-pressure, but stops within four clocks of
    `pause`. `idle` says that every request has been taken, and every word given.

    `corrupted` shows a pointer that is wrong: it leads outside the memory, or more chunks are followed after
    `rewind` than there are. The burst is then kept inside the memory, or the list ended.
    """

    def __init__(self, config: IndexConfig, port: wiring.Signature) -> None:
        self._config = config
        super().__init__(
            {
                "burst": In(stream.Signature(burst_layout(config))),
                "request": port.members["request"],
                "read": port.members["read"],
                "restart": In(1),
                "pause": In(1),
                "valid": Out(1),
                "word": Out(word_layout(config)),
                "idle": Out(1),
                "rewind": In(1),
                "corrupted": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, request, memory = burst_layout(self._config), self.request, self._config.memory_map
        m.submodules.unsent = unsent = Queue(request.payload.shape(), _CAPACITY)
        m.submodules.unanswered = unanswered = Queue(layout, _CAPACITY)
        wiring.connect(m, unsent.out, wiring.flipped(request))
        followed = Signal(memory.chunks.bit_length() + 1)
        follows, link, answered = self._receive(m, unanswered.out, followed[-1])

        has_space = Signal()
        taken = self.burst.valid & self.burst.ready
        queued = delay_flag(m, follows | taken, name="queued")
        burst = layout(delay(m, Mux(follows, link, self.burst.payload), name="burst"))
        outside = at_least(burst.address, memory.words)
        m.d.sync += [
            followed.eq(Mux(self.rewind, 0, followed + follows)),
            self.corrupted.eq(followed[-1] | (queued & outside)),
        ]
        m.d.comb += [
            self.burst.ready.eq(has_space & ~follows),
            unsent.push.eq(queued),
            unsent.item.write.eq(burst.write),
            unsent.item.address.eq(Cat(burst.address[:-1], burst.address[-1] & ~outside)),
            unsent.item.length.eq(burst.extra + 1),
            unanswered.push.eq(queued & ~burst.write),
            unanswered.item.eq(burst),
        ]

        active = Signal(range(2 * _CAPACITY))
        written = delay_flag(m, request.valid & request.ready & request.payload.write, name="written")
        m.d.sync += [
            active.eq(active + queued - answered - written),
            has_space.eq(~at_least(active, _MOST_ACTIVE)),
            self.idle.eq(~taken & ~queued & (active == 0)),
        ]
        return m

    def _receive(self, m: Module, bursts: Any, looping: Any) -> tuple[Any, Any, Any]:
        """Returns whether a pointer is followed, its burst, and a strobe after that for each burst."""
        config, read, burst = self._config, self.read, bursts.payload
        m.d.sync += read.ready.eq(~self.pause)
        arrived = delay_flag(m, read.valid & read.ready & ~self.restart, name="arrived")
        value, last = delay(m, read.payload.data, name="value"), delay(m, read.payload.last, name="last")
        m.d.comb += bursts.ready.eq(arrived & last)

        place = Signal(BLOCK_BITS)
        is_first = Signal(init=1)
        is_second = Signal()
        with m.If(arrived):
            m.d.sync += [place.eq(Mux(last, 0, place + 1)), is_first.eq(last), is_second.eq(is_first & ~last)]
        address = Cat((burst.address + place)[:BLOCK_BITS], burst.address[BLOCK_BITS:])
        word = register("decoded", word_layout(config))
        m.d.comb += self.word.eq(word)
        m.d.sync += [
            self.valid.eq(arrived & ~(burst.is_list & (is_first | is_second))),
            word.data.eq(value),
            word.row.eq(Mux(burst.is_list, value[LANE_BITS:], address)),
            word.names.eq(Mux(burst.is_list, one_hot(value[:LANE_BITS]), value)),
            word.address.eq(address),
            word.last.eq(last),
            word.is_list.eq(burst.is_list),
            word.feature.eq(burst.feature),
        ]

        # A pointer is the address of a chunk's last posting, or 0 at the end of a list.
        low = hold(m, value, arrived & is_first, name="low_half")
        pointer = Cat(low, word.data)[: len(word.address)]
        linked = delay_flag(m, arrived & burst.is_list & is_second, name="linked")
        follows = delay_flag(m, linked & pointer.any() & ~looping, name="follows")
        chunk_bits = exact_log2(config.memory_map.chunk)
        link = register("link", burst_layout(config))
        m.d.sync += [
            link.write.eq(0),
            link.is_list.eq(1),
            link.address.eq(Cat(Const(0, chunk_bits), pointer[chunk_bits:])),
            link.extra.eq(pointer[:chunk_bits]),
            link.feature.eq(word.feature),
        ]
        return follows, link, delay_flag(m, bursts.ready, 3, name="answered")
