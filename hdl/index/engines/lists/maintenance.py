"""The list engine's slow jobs, one link at a time: wipe, erase, read and dump."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.hdl.lib.pipeline import delay, delay_flag

from ...engine import Job, size_shape
from .geometry import Geometry
from .shape import SweepShape


def _wipe_length(geometry: Geometry) -> int:
    config = geometry.config
    pages = geometry.pages if config.pooled else 0
    return max(config.columns, config.rows, pages, SweepShape.of(config).bitmap_words)


def longest_job(geometry: Geometry) -> int:
    """A bound on the clocks that maintenance takes to finish, or to offer its next beat."""
    config, clocks_per_step = geometry.config, 32
    # A dump may pass over every column of a region, and an erase walks each chain twice.
    steps = max(config.columns, geometry.places * (4 * config.rows + 8))
    return config.regions * _wipe_length(geometry) + steps * clocks_per_step


class Maintenance(wiring.Component):
    """Sequences the list engine's wipes, erases, reads and dumps, one link at a time.

    It works on the selected lane, and steps through a name's slots with `rewind` and `step`. To find a
    posting's column it follows the chain to the end, where the feature is. To unlink the posting it then
    follows that column from its head. No walk is longer than a lane has rows, whatever the links hold.

    `access` and `feature` address a link and a head. Within `round_trip` clocks the one that `at_head`
    selects must be on `word`. For a link, its name must be on `owner`, and for a set, its size on `size`.
    `busy` is high from the clock after `start` until the job ends. Only `found` has back-pressure.
    """

    def __init__(self, geometry: Geometry, found: Any, round_trip: int) -> None:
        self._geometry = geometry
        self._round_trip = round_trip
        config = geometry.config
        self._wipe_length = _wipe_length(geometry)
        super().__init__(
            {
                "start": In(1),
                "job": In(Job),
                "busy": Out(1),
                "wiping": Out(1),
                "count": Out(range(self._wipe_length)),
                "rewind": Out(1),
                "step": Out(1),
                "close": Out(1),
                "own_pointer": In(geometry.pointer_bits),
                "access": Out(geometry.access),
                "feature": Out(range(config.columns)),
                "at_head": Out(1),
                "word": In(geometry.link),
                "size": In(size_shape(config)),
                "name": In(range(config.names)),
                "owner": In(range(config.names)),
                "found": Out(stream.Signature(found)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, config = self._geometry, self._geometry.config
        access, word, found = self.access, self.word, self.found
        dumping, erasing = (delay(m, self.job == job, name=job.name.lower()) for job in (Job.DUMP, Job.ERASE))

        place = Signal(range(geometry.places))
        wipes = delay(m, self.job == Job.WIPE, name="wipes")
        last_place = (
            config.regions - 1
            if config.ordered
            else delay(m, Mux(dumping | wipes, 0, self.size - 1)[: len(place)], name="last_place")
        )
        at_last_place = delay(m, place == last_place, name="at_last_place")
        at_last_column = delay(m, self.feature == config.columns - 1, name="at_last_column")
        is_gap = delay(m, word.end & word.target.all() & config.ordered, name="is_gap")
        is_own = delay(m, word.target == self.own_pointer, name="is_own")
        walked = Signal(ceil_log2(config.rows + 1) + 1, reset_less=True)
        ends = delay(m, word.end | walked[-1], name="ends")

        asked = Signal()
        answered = delay_flag(m, asked, self._round_trip + 1, name="answered")
        strobes = (
            asked,
            self.rewind,
            self.step,
            self.close,
            access.write_link,
            access.write_head,
            access.replace,
        )
        m.d.sync += Cat(*strobes).eq(0)
        m.d.comb += [
            found.payload.feature.eq(self.feature),
            found.payload.name.eq(Mux(dumping, self.owner, self.name)),
        ]

        def ask(state: str) -> None:
            m.d.sync += asked.eq(1)
            m.next = state

        def follow(state: str) -> None:
            m.d.sync += [access.pointer.eq(word.target), self.at_head.eq(0), walked.eq(walked + 1)]
            ask(state)

        def from_head(state: str) -> None:
            m.d.sync += [self.at_head.eq(1), walked.eq(0)]
            ask(state)

        def offer(state: str, *, present: int, last: Any) -> None:
            m.d.sync += [found.valid.eq(1), found.payload.present.eq(present), found.payload.last.eq(last)]
            m.next = state

        with m.If(found.ready):
            m.d.sync += found.valid.eq(0)

        with m.FSM(name="job"):
            with m.State("IDLE"):
                m.d.sync += [self.busy.eq(self.start), self.rewind.eq(self.start), place.eq(0)]
                with m.If(self.start):
                    ask("START_PLACE")
            with m.State("START_PLACE"):
                m.d.sync += [
                    access.pointer.eq(self.own_pointer),
                    self.feature.eq(0),
                    self.count.eq(0),
                    self.at_head.eq(0),
                    walked.eq(0),
                    access.word.eq(-1),
                ]
                with m.If(answered):
                    with m.If(wipes):
                        m.next = "WIPE"
                    with m.Elif(dumping):
                        from_head("DUMP_READ")
                    with m.Else():
                        ask("READ_OWN_LINK")
            with m.State("NEXT_PLACE"):
                with m.If(~found.valid):
                    m.d.sync += place.eq(place + 1)
                    with m.If(at_last_place):
                        m.d.sync += self.close.eq(erasing)
                        ask("DRAIN")
                    with m.Else():
                        m.d.sync += self.step.eq(1)
                        ask("START_PLACE")
            with m.State("DRAIN"):
                with m.If(answered):
                    m.next = "IDLE"

            # Wipe a region's heads and links together. The shorter memory has some words written twice.
            with m.State("WIPE"):
                m.d.comb += self.wiping.eq(1)
                m.d.sync += [
                    self.count.eq(self.count + 1),
                    self.feature.eq(self.count),
                    access.pointer.eq(self.count),
                    Cat(access.replace, access.write_head, access.write_link).eq(-1),
                ]
                with m.If(self.count == self._wipe_length - 1):
                    m.next = "NEXT_PLACE"

            with m.State("READ_OWN_LINK"):
                m.d.sync += access.word.eq(word)  # what the posting's predecessor will point at
                with m.If(answered):
                    with m.If(~is_gap):
                        m.next = "AT_LINK"
                    with m.Elif(erasing):
                        m.next = "NEXT_PLACE"
                    with m.Else():
                        offer("NEXT_PLACE", present=0, last=at_last_place)
            with m.State("AWAIT_LINK"):
                with m.If(answered):
                    m.next = "AT_LINK"
            with m.State("AT_LINK"):
                m.d.sync += self.feature.eq(word.target)
                with m.If(~ends):
                    follow("AWAIT_LINK")
                with m.Elif(erasing):
                    from_head("FIND_PREDECESSOR")
                with m.Else():
                    offer("NEXT_PLACE", present=1, last=at_last_place)

            with m.State("FIND_PREDECESSOR"):
                with m.If(answered):
                    with m.If(ends):
                        m.next = "FREE_SLOT"
                    with m.Elif(is_own):
                        m.d.sync += [
                            access.replace.eq(1),
                            access.write_head.eq(self.at_head),
                            access.write_link.eq(~self.at_head),
                        ]
                        m.next = "FREE_SLOT"
                    with m.Else():
                        follow("FIND_PREDECESSOR")
            with m.State("FREE_SLOT"):
                m.d.sync += [access.pointer.eq(self.own_pointer), access.word.eq(-1)]
                m.d.sync += [access.replace.eq(1), access.write_link.eq(1)]
                m.next = "NEXT_PLACE"

            with m.State("DUMP_READ"):
                with m.If(answered):
                    with m.If(self.at_head):
                        m.next = "DUMP_NEXT"
                    with m.Else():
                        offer("DUMP_NEXT", present=1, last=0)
            with m.State("DUMP_NEXT"):
                with m.If(~found.valid):
                    with m.If(~ends):
                        follow("DUMP_READ")
                    with m.Elif(at_last_column):
                        offer("NEXT_PLACE", present=0, last=at_last_place)
                    with m.Else():
                        m.d.sync += self.feature.eq(self.feature + 1)
                        from_head("DUMP_READ")
        return m
