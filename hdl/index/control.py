"""The control: takes each request through the engine and the name writer, and answers it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.codes import NAMED_OPS, Op, Status
from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of
from ..lib.arithmetic import divide
from ..lib.pipeline import delay, delay_flag
from ..lib.probes import Probed
from ..lib.ram import READ_LATENCY
from .acceptance import verdict_ports
from .engine import Job, job_ports
from .name_queue import Change, name_queue_ports
from .name_writer import Action, name_writer_ports
from .results import ResultQueue


def tag_of(config: IndexConfig, word: Any) -> Any:
    """The fields of a request or a result that are kept beside each name."""
    return Cat(word.label, word.context, *([word.taught] if config.taught_bit else []))


class Control(Probed, wiring.Component):
    """Takes each request through the engine and the name writer, and queues its result.

    A query starts as soon as the result queue has space for its answer, so nothing behind the engine ever
    stalls. Any other operation goes through the state machine, once the searches before it have ended.
    `in_flight`, `setup_clocks` and `overwrites` are the engine's. `preloaded_settings` marks a core that
    starts with contents, and so does not wipe them. `storing` is high for one clock when a name's tag is
    written, and `tag` is that of the name that the engine found.
    """

    def __init__(
        self,
        config: IndexConfig,
        in_flight: int,
        setup_clocks: int,
        preloaded_settings: Sequence[int] | None,
        *,
        overwrites: bool = False,
    ) -> None:
        self._config, self._setup_clocks, self._overwrites = config, setup_clocks, overwrites
        self._preloaded = preloaded_settings is not None
        values = preloaded_settings or [setting.initial for setting in config.settings]
        self._settings = {
            setting.name: Signal(range(setting.maximum + 1), init=value, name=setting.name)
            for setting, value in zip(config.settings, values, strict=True)
        }
        self._in_flight = in_flight
        self._beat = Signal(struct_of(config.result_layout), name="beat", reset_less=True)
        self._start_job = Signal(name="start_job")
        self._deciding = Signal(name="deciding")  # The search belongs to a learn or a teach.
        self._decided = Signal(name="decided")
        queue = {"name_queue": In(wiring.Signature(name_queue_ports(config)))} if config.replaces else {}
        super().__init__(
            {
                "engine": In(wiring.Signature(job_ports(config))),
                "name_writer": In(wiring.Signature(name_writer_ports(config.names))),
                **queue,
                "acceptance": In(wiring.Signature(verdict_ports(config))),
                "storing": Out(1),
                "tag": In(config.tag_bits),
                "result": Out(stream.Signature(struct_of(config.result_layout))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        engine, names, acceptance, settings = self.engine, self.name_writer, self.acceptance, self._settings
        request = engine.request
        m.submodules.results = results = ResultQueue(self._config, self._in_flight)
        wiring.connect(m, results.out, wiring.flipped(self.result))
        self._collect_beats(m, results)

        query_starts = Signal()
        search_starts = query_starts | (self._start_job & (engine.job == Job.SEARCH))
        m.d.comb += [
            query_starts.eq(request.valid & request.payload.query & results.has_space & engine.idle),
            engine.start.eq(query_starts | self._start_job),
            request.ready.eq(query_starts),
            results.reserve_search.eq(search_starts),
        ]

        searches = Signal(range(self._in_flight + 1))
        search_started = delay_flag(m, search_starts, name="search_starts")
        search_ended = delay_flag(m, acceptance.valid & acceptance.beat.last, name="search_ends")
        m.d.sync += searches.eq(searches + search_started - search_ended)
        pipeline_empty = Signal()
        at_rest = (searches == 0) & ~search_started & ~engine.start & engine.idle & names.idle
        m.d.sync += pipeline_empty.eq(self._once_queue_rests(at_rest))

        learning = self._deciding & delay(m, request.payload.op.matches(Op.LEARN), name="is_learn")
        m.d.sync += [
            acceptance.threshold.eq(Mux(learning, settings["learn_threshold"], settings["threshold"])),
            acceptance.margin.eq(Mux(learning, 0, settings["margin"])),
        ]
        m.d.comb += [
            acceptance.one_sided.eq(settings["accept"]),
            acceptance.radius.eq(settings["radius"]),
            engine.radius.eq(settings["radius"]),
            names.name.eq(engine.name),
        ]
        for name in ("top_k", "quorum"):
            if name in settings:
                m.d.comb += getattr(acceptance, name).eq(settings[name])
        self.probe(config=self._config, settings=settings, beat=self._beat)
        self.probe(searches=searches, search_started=search_started, search_ended=search_ended)
        self._sequence(m, results, pipeline_empty)
        return m

    def _once_queue_rests(self, condition: Any) -> Any:
        return (
            condition & ~self.name_queue.start & self.name_queue.idle if self._config.replaces else condition
        )

    def _collect_beats(self, m: Module, results: ResultQueue) -> None:
        """Queue a search's beats. The last of a learn or a teach is kept for the state machine to finish."""
        acceptance, beat = self.acceptance, self._beat
        kept = acceptance.valid & acceptance.beat.last & self._deciding
        m.d.comb += results.item.eq(beat)
        m.d.sync += [results.push.eq(acceptance.valid & ~kept), self._decided.eq(kept)]
        with m.If(acceptance.valid):
            m.d.sync += beat.eq(acceptance.beat)
            if self._config.label_bits:
                with m.If((acceptance.beat.status == Status.UNCERTAIN) & ~self._deciding):
                    m.d.sync += beat.name.eq(0)
            self._report_fault(m, acceptance.beat.last)

    def _report_fault(self, m: Module, last: Any, applies: Any = 1) -> None:
        """Once external memory has failed, a beat carries nothing but the status that says so."""
        if self._config.external:
            with m.If(self.engine.fault & applies):
                m.d.sync += [self._beat.eq(0), self._beat.last.eq(last)]
                m.d.sync += self._beat.status.eq(Mux(last, Status.FAULT, 0))

    def _split_name(self, m: Module) -> int:
        """Split the name into its lane and row, and return the clocks that this takes."""
        config, engine = self._config, self.engine
        if config.lanes.bit_count() == 1:
            m.d.comb += Cat(engine.lane, engine.row).eq(engine.name)
            return 0
        name = Cat(engine.name, Const(0, 1))
        row, lane = divide(m, name, config.lanes, len(engine.row))
        m.d.comb += [engine.row.eq(row.value), engine.lane.eq(lane.value)]
        return row.latency

    def _sequence(self, m: Module, results: ResultQueue, pipeline_empty: Any) -> None:
        config, engine, names, beat = self._config, self.engine, self.name_writer, self._beat
        request, found = engine.request.payload, engine.found
        setup_clocks = self._split_name(m) + self._setup_clocks
        tag_latency = READ_LATENCY + 1 if len(self.tag) else 0
        countdown = Signal(range(max(setup_clocks, tag_latency) + 1))
        with m.If(countdown != 0):
            m.d.sync += countdown.eq(countdown - 1)
        m.d.sync += [self._start_job.eq(0), names.start.eq(0)]
        m.d.sync += [self.storing.eq(0), found.ready.eq(0)]
        self.probe(countdown=countdown, deciding=self._deciding)

        def is_op(name: str, *ops: int) -> Any:
            """Whether the request, from its second clock, is one of `ops`."""
            return delay(m, request.op.matches(*ops), name=f"is_{name}")

        named, decides = is_op("named", *NAMED_OPS, Op.DUMP), is_op("learn_or_teach", Op.LEARN, Op.TEACH)
        stores, restores, forgets, clears, teaches = (
            is_op(op.name.lower(), op) for op in (Op.STORE, Op.RESTORE, Op.FORGET, Op.CLEAR, Op.TEACH)
        )
        dumps = is_op("dump", Op.DUMP)
        sets = {setting.name: is_op(f"set_{setting.name}", setting.op) for setting in config.settings}
        full = delay(m, names.full, name="full")
        has_copy = delay(m, self.acceptance.exact, name="has_copy") if config.taught_bit else None
        finished = self._once_queue_rests(~self._start_job & engine.idle & ~names.start & names.idle)
        next_name = names.free
        if config.replaces:
            queue = self.name_queue
            m.d.comb += queue.name.eq(engine.name)
            m.d.sync += queue.start.eq(0)
            protects, lists = is_op("protect", Op.PROTECT), is_op("oldest", Op.OLDEST)
            replacing = delay(m, names.full & queue.present, name="replacing")
            next_name = Mux(replacing, queue.queued, names.free)

        def start_job(job: Job, action: Action | None = None) -> None:
            m.d.sync += [self._start_job.eq(1), engine.job.eq(job)]
            if action is not None:
                ask_name_writer(action)

        def ask_name_writer(action: Action) -> None:
            m.d.sync += [names.start.eq(1), names.action.eq(action)]

        def change_queue(change: Change) -> None:
            if config.replaces:
                m.d.sync += [queue.start.eq(1), queue.change.eq(change)]

        def write(change: Change, action: Action | None = None) -> None:
            start_job(Job.WRITE, action)
            change_queue(change)
            m.d.sync += self.storing.eq(1)
            m.next = "WRITE"

        def reply(status: Status) -> None:
            m.d.sync += beat.status.eq(status)
            m.next = "REPLY"

        def resume() -> None:
            m.d.sync += [self._deciding.eq(0), engine.job.eq(Job.SEARCH)]
            m.next = "IDLE"

        with m.FSM(name="operation"):
            with m.State("BOOT"):
                if not self._preloaded:
                    start_job(Job.WIPE, Action.WIPE)
                m.next = "AWAIT_BOOT"
            with m.State("AWAIT_BOOT"):
                with m.If(finished):
                    m.d.sync += engine.enable.eq(1)
                    resume()

            with m.State("IDLE"):
                with m.If(engine.request.valid & ~request.query & pipeline_empty & results.has_space):
                    m.next = "DECODE"
            with m.State("DECODE"):
                m.d.sync += [
                    beat.eq(0),
                    beat.last.eq(1),
                    engine.name.eq(Mux(named, request.argument, next_name)),
                    countdown.eq(setup_clocks),
                ]
                with m.If(request.invalid):
                    reply(Status.INVALID)
                with m.Elif(stores):
                    m.next = "STORE"
                with m.Elif(decides):
                    m.d.sync += self._deciding.eq(1)
                    start_job(Job.SEARCH)
                    m.next = "DECIDE"
                with m.Elif(named):
                    ask_name_writer(Action.CHECK)
                    m.next = "CHECK"
                with m.Elif(clears):
                    start_job(Job.WIPE, Action.WIPE)
                    change_queue(Change.EMPTY)
                    m.next = "FINISH"
                if config.replaces:
                    with m.Elif(protects):
                        change_queue(Change.EMPTY)
                        m.next = "FINISH"
                    with m.Elif(lists):
                        m.d.sync += queue.place.eq(request.argument)
                        change_queue(Change.NONE)
                        m.next = "OLDEST"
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
                    if config.taught_bit:
                        # Another copy would rank behind this one, so this one gets the label.
                        m.d.sync += engine.name.eq(Mux(has_copy, beat.name, engine.name))
                        with m.If(mislabelled & has_copy):
                            m.d.sync += self.storing.eq(1)
                            reply(Status.STORED)
            with m.State("STORE"):
                m.d.sync += beat.name.eq(0)
                with m.If(countdown == 0):
                    with m.If((full & ~replacing if config.replaces else full) | ~engine.fits):
                        reply(Status.FULL)
                    if config.replaces:
                        # The name stays in use, so the name writer has nothing to do.
                        with m.Elif(replacing):
                            m.d.sync += beat.replaced.eq(1)
                            if self._overwrites:
                                write(Change.RENEW)
                            else:
                                start_job(Job.ERASE)
                                m.next = "ERASE_OLDEST"
                    with m.Else():
                        write(Change.APPEND, Action.TAKE)
            if config.replaces and not self._overwrites:
                with m.State("ERASE_OLDEST"):
                    with m.If(~finished):
                        m.d.sync += countdown.eq(setup_clocks)
                    with m.Elif(countdown == 0):
                        write(Change.RENEW)
            with m.State("WRITE"):
                m.d.sync += beat.name.eq(engine.name)
                with m.If(~self._start_job & ~engine.reading):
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
                    start_job(Job.ERASE, Action.RELEASE)
                    change_queue(Change.REMOVE)
                    m.next = "FINISH"
                with m.Else():
                    start_job(Job.READ)
                    with m.If(dumps):
                        start_job(Job.DUMP)
                    m.next = "AWAIT_FOUND"
            with m.State("FINISH"):
                with m.If(finished):
                    reply(Status.DONE)

            if config.replaces:
                with m.State("OLDEST"):
                    with m.If(finished):
                        m.d.sync += [beat.name.eq(Mux(queue.present, queue.queued, 0)), queue.place.eq(0)]
                        change_queue(Change.NONE)
                        with m.If(queue.present):
                            reply(Status.DONE)
                        with m.Else():
                            reply(Status.INVALID)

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
                    tag_of(config, beat).eq(Mux(Mux(dumps, listed, item.last), self.tag, 0)),
                ]
                with m.If((countdown == 0) & results.has_space):
                    m.d.sync += found.ready.eq(1)
                    with m.If(item.last):
                        reply(Status.DONE)
                    with m.Else():
                        m.d.comb += results.reserve_beat.eq(1)
                        m.d.sync += results.push.eq(1)
                        m.next = "AWAIT_FOUND"

            # IDLE waited for space in the result queue, and a search has reserved its own.
            with m.State("REPLY"):
                m.d.comb += [engine.request.ready.eq(1), results.reserve_beat.eq(~self._deciding)]
                m.d.sync += results.push.eq(1)
                self._report_fault(m, 1, applies=~request.invalid & ~Cat(*sets.values()).any())
                resume()
