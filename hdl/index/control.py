"""The control: takes each request through the engine and the name writer, and answers it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.codes import DUMP_OP, Op, Status
from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of
from ..lib.arithmetic import divide
from ..lib.pipeline import delay, delay_flag
from ..lib.probes import Probed
from ..lib.queue import Queue
from ..lib.ram import READ_LATENCY
from .acceptance import Judge
from .engine import NAMED_OPS, Engine, Job
from .name_writer import Action, NameWriter


class Control(Probed, wiring.Component):
    """Drives the parts that it is given.

    A query starts as soon as the result queue has room for its answer, so nothing behind the engine ever
    stalls. Any other operation goes through the state machine, once the searches before it have ended.
    `preloaded_settings` marks a core that starts with contents, and so does not wipe them. `storing` pulses
    when a name is written, and `tag` is the label and context of the name that the engine found.
    """

    def __init__(
        self,
        config: IndexConfig,
        engine: Engine,
        name_writer: NameWriter,
        judge: Judge,
        preloaded_settings: Sequence[int] | None,
    ) -> None:
        self._config, self._engine, self._names, self._judge = config, engine, name_writer, judge
        self._preloaded = preloaded_settings is not None
        values = preloaded_settings or [setting.initial for setting in config.settings]
        self._settings = {
            setting.name: Signal(range(setting.maximum + 1), init=value, name=setting.name)
            for setting, value in zip(config.settings, values, strict=True)
        }
        self._in_flight = engine.in_flight if config.ranks == 1 else 1
        self._beat = Signal(struct_of(config.result_layout), name="beat", reset_less=True)
        self._push = Signal(name="push")
        self._reserve = Signal(name="reserve")  # a beat of the state machine's own is on its way
        self._room = Signal(name="room")
        self._launch = Signal(name="launch")
        self._deciding = Signal(name="deciding")  # the search belongs to a learn or a teach
        self._decided = Signal(name="decided")
        super().__init__(
            {
                "storing": Out(1),
                "tag": In(config.label_bits + config.context_bits),
                "result": Out(stream.Signature(struct_of(config.result_layout))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        engine, names, judge, settings = self._engine, self._names, self._judge, self._settings
        request = engine.request

        query_starts = Signal()
        m.d.comb += [
            query_starts.eq(request.valid & request.payload.query & self._room & engine.idle),
            engine.start.eq(query_starts | self._launch),
            request.ready.eq(query_starts),
        ]
        search_starts = query_starts | (self._launch & (engine.job == Job.SEARCH))
        self._queue_results(m, search_starts)

        searches = Signal(range(self._in_flight + 1))
        search_started, search_ended = (
            delay_flag(m, search_starts),
            delay_flag(m, judge.valid & judge.beat.last),
        )
        m.d.sync += searches.eq(searches + search_started - search_ended)
        calm = Signal()
        m.d.sync += calm.eq((searches == 0) & ~search_started & ~engine.start & engine.idle & names.idle)

        learning = self._deciding & self._op(m, Op.LEARN)
        m.d.sync += [
            judge.threshold.eq(Mux(learning, settings["learn_threshold"], settings["threshold"])),
            judge.margin.eq(Mux(learning, 0, settings["margin"])),
        ]
        m.d.comb += [
            judge.one_sided.eq(settings["accept"]),
            judge.radius.eq(settings["radius"]),
            engine.radius.eq(settings["radius"]),
            names.name.eq(engine.name),
        ]
        self.probe(config=self._config, engine=engine, names=names, settings=settings, beat=self._beat)
        self.probe(searches=searches, search_started=search_started, search_ended=search_ended)
        self._sequence(m, calm)
        return m

    def _op(self, m: Module, *ops: int) -> Any:
        """Whether the request, from its second clock, is one of `ops`."""
        return delay(m, self._engine.request.payload.op.matches(*ops), name="is_op")

    def _queue_results(self, m: Module, search_starts: Any) -> None:
        config, judge, beat = self._config, self._judge, self._beat
        capacity = self._in_flight * config.top_k
        m.submodules.results = results = Queue(beat.shape(), capacity)
        wiring.connect(m, results.out, wiring.flipped(self.result))
        m.d.comb += [results.item.eq(beat), results.push.eq(self._push)]

        # The last beat of a learn or a teach stays in `beat`, for the state machine to finish.
        kept = judge.valid & judge.beat.last & self._deciding
        m.d.sync += [self._push.eq(judge.valid & ~kept), self._decided.eq(kept)]
        with m.If(judge.valid):
            m.d.sync += beat.eq(judge.beat)
            if config.label_bits:
                with m.If((judge.beat.status == Status.UNCERTAIN) & ~self._deciding):
                    m.d.sync += beat.name.eq(0)

        # Counting a clock late keeps the adder off the path that starts a query, so `room` allows for
        # the two clocks' worth of claims that `promised` has not seen.
        promised = Signal(range(capacity + 1))
        searched, reserved = delay_flag(m, search_starts), delay_flag(m, self._reserve)
        left = delay_flag(m, self.result.valid & self.result.ready)
        m.d.sync += promised.eq(promised + Mux(searched, config.top_k, reserved) - left)
        fits = [promised <= capacity - claims * config.top_k for claims in (1, 2, 3)]
        claimed_before, claimed_now = searched | reserved, search_starts | self._reserve
        m.d.sync += self._room.eq(
            Mux(claimed_now, Mux(claimed_before, fits[2], fits[1]), Mux(claimed_before, fits[1], fits[0]))
        )
        self.probe(capacity=capacity, promised=promised, searched=searched, reserved=reserved, left=left)

    def _place(self, m: Module) -> int:
        """Split the name into its lane and row, and return the clocks that this takes."""
        config, engine = self._config, self._engine
        if config.lanes.bit_count() == 1:
            m.d.comb += Cat(engine.lane, engine.row).eq(engine.name)
            return 0
        name = Cat(engine.name, Const(0, 1))
        row, lane = divide(m, name, config.lanes, len(engine.row))
        m.d.comb += [engine.row.eq(row.value), engine.lane.eq(lane.value)]
        return row.latency

    def _sequence(self, m: Module, calm: Any) -> None:
        config, engine, names, beat = self._config, self._engine, self._names, self._beat
        request, found = engine.request.payload, engine.found
        settle = self._place(m) + engine.settle
        tag_latency = READ_LATENCY + 1 if len(self.tag) else 0
        countdown = Signal(range(max(settle, tag_latency) + 1))
        with m.If(countdown != 0):
            m.d.sync += countdown.eq(countdown - 1)
        m.d.sync += [self._launch.eq(0), names.start.eq(0)]
        m.d.sync += [self.storing.eq(0), found.ready.eq(0)]
        self.probe(countdown=countdown, deciding=self._deciding)

        def is_op(*ops: int) -> Any:
            return self._op(m, *ops)

        named, decides, dumps = is_op(*NAMED_OPS, DUMP_OP), is_op(Op.LEARN, Op.TEACH), is_op(DUMP_OP)
        stores, restores, forgets = is_op(Op.STORE), is_op(Op.RESTORE), is_op(Op.FORGET)
        clears, teaches = is_op(Op.CLEAR), is_op(Op.TEACH)
        sets = {setting.name: is_op(setting.op) for setting in config.settings}
        full = delay(m, names.full, name="full")
        finished = ~self._launch & engine.idle & ~names.start & names.idle

        def launch(job: Job, action: Action | None = None) -> None:
            m.d.sync += [self._launch.eq(1), engine.job.eq(job)]
            if action is not None:
                ask_name_writer(action)

        def ask_name_writer(action: Action) -> None:
            m.d.sync += [names.start.eq(1), names.action.eq(action)]

        def reply(status: Status) -> None:
            m.d.sync += beat.status.eq(status)
            m.next = "REPLY"

        def resume() -> None:
            m.d.sync += [self._deciding.eq(0), engine.job.eq(Job.SEARCH)]
            m.next = "IDLE"

        with m.FSM():
            with m.State("BOOT"):
                if not self._preloaded:
                    launch(Job.WIPE, Action.WIPE)
                m.next = "BOOTING"
            with m.State("BOOTING"):
                with m.If(finished):
                    m.d.sync += engine.enable.eq(1)
                    resume()

            with m.State("IDLE"):
                with m.If(engine.request.valid & ~request.query & calm & self._room):
                    m.next = "DECODE"
            with m.State("DECODE"):
                m.d.sync += [
                    beat.eq(0),
                    beat.last.eq(1),
                    engine.name.eq(Mux(named, request.argument, names.free)),
                    countdown.eq(settle),
                ]
                with m.If(request.invalid):
                    reply(Status.INVALID)
                with m.Elif(stores):
                    m.next = "STORE"
                with m.Elif(decides):
                    m.d.sync += self._deciding.eq(1)
                    launch(Job.SEARCH)
                    m.next = "DECIDE"
                with m.Elif(named):
                    ask_name_writer(Action.CHECK)
                    m.next = "CHECK"
                with m.Elif(clears):
                    launch(Job.WIPE, Action.WIPE)
                    m.next = "FINISH"
                with m.Else():
                    m.next = "SET"

            with m.State("SET"):
                for name, setting in self._settings.items():
                    with m.If(sets[name]):
                        m.d.sync += setting.eq(request.argument)
                reply(Status.DONE)

            with m.State("DECIDE"):
                with m.If(self._decided):
                    mislabelled = teaches & (beat.label != request.label)
                    with m.If((beat.status == Status.UNKNOWN) | mislabelled):
                        m.next = "STORE"
                    with m.Else():
                        reply(Status.IDENTIFIED)
            with m.State("STORE"):
                m.d.sync += beat.name.eq(0)
                with m.If(countdown == 0):
                    with m.If(full | ~engine.fits):
                        reply(Status.FULL)
                    with m.Else():
                        launch(Job.WRITE, Action.TAKE)
                        m.d.sync += self.storing.eq(1)
                        m.next = "WRITE"
            with m.State("WRITE"):
                m.d.sync += beat.name.eq(engine.name)
                with m.If(~self._launch & ~engine.reading):
                    reply(Status.STORED)

            with m.State("CHECK"):
                with m.If(finished & (countdown == 0)):
                    m.next = "NAMED"
            with m.State("NAMED"):
                with m.If(~dumps & (names.used == restores)):
                    reply(Status.INVALID)
                with m.Elif(restores):
                    m.next = "STORE"
                with m.Elif(forgets):
                    launch(Job.ERASE, Action.RELEASE)
                    m.next = "FINISH"
                with m.Else():
                    launch(Job.READ)
                    with m.If(dumps):
                        launch(Job.DUMP)
                    m.next = "AWAIT_FOUND"
            with m.State("FINISH"):
                with m.If(finished):
                    reply(Status.DONE)

            with m.State("AWAIT_FOUND"):
                m.d.sync += countdown.eq(tag_latency)
                with m.If(found.valid & ~found.ready):
                    m.next = "FOUND"
            with m.State("FOUND"):
                item = found.payload
                listed = dumps & item.present
                m.d.sync += [
                    beat.last.eq(item.last),
                    beat.present.eq(item.present),
                    beat.item.eq(Mux(item.present, item.feature, 0)),
                    beat.name.eq(Mux(listed, item.name, 0)),
                    Cat(beat.label, beat.context).eq(Mux(Mux(dumps, listed, item.last), self.tag, 0)),
                ]
                with m.If((countdown == 0) & self._room):
                    m.d.sync += found.ready.eq(1)
                    with m.If(item.last):
                        reply(Status.DONE)
                    with m.Else():
                        m.d.comb += self._reserve.eq(1)
                        m.d.sync += self._push.eq(1)
                        m.next = "AWAIT_FOUND"

            # There was room on entering, and a search claimed its own.
            with m.State("REPLY"):
                m.d.comb += [engine.request.ready.eq(1), self._reserve.eq(~self._deciding)]
                m.d.sync += self._push.eq(1)
                resume()
