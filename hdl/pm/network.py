"""The networks of one level: their lanes, and the wires between their modules."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.pm.config import Level, PMConfig

from ..lib.arithmetic import at_least
from ..lib.pipeline import delay
from ..lib.probes import Probed
from .contents import RowPort
from .lane import Lane
from .schedule import Schedule, Sweep
from .sums import merged


def token(config: PMConfig, lines: int, below: int) -> data.StructLayout:
    """A pattern on its way up, with what it fired in the levels below the one that gave its `lines`."""
    passes = int(config.feedback > 0)
    return data.StructLayout({"lines": lines, "below": below, "learn": 1, "guided": passes, "again": passes})


class Networks(Probed, wiring.Component):
    """One level's networks, which evaluate a pattern, offer what fires, and then learn from it.

    A learned pattern takes `Schedule.learn_clocks`, and the next is not taken until `fired` has been. With
    feedback, `expects` has the input lines that the last pattern's primed modules want, and a `guided`
    pattern lowers the threshold of the modules in `expected`.
    """

    def __init__(self, config: PMConfig, level: Level, contents: Contents | None = None) -> None:
        self._config, self._level, self._contents = config, level, contents
        self._schedule = Schedule(config, level)
        lines = level.networks * level.inputs
        super().__init__(
            {
                "pattern": In(stream.Signature(token(config, lines, max(0, level.first - lines)))),
                "fired": Out(stream.Signature(token(config, level.size, level.first))),
                "idle": Out(1),
                "threshold": In(range(config.full(level) + 1)),
                "idle_limit": In(config.countdown_bits),
                "hold_limit": In(config.countdown_bits),
                "expected": In(level.size),
                "expects": Out(lines),
                "rows": In(RowPort(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, level, schedule = self._config, self._level, self._schedule
        current = Signal.like(self.pattern.payload, reset_less=True)
        taken = self.pattern.valid & self.pattern.ready
        evaluating, adapting = self._sequence(m, current, taken)

        lanes = [Lane(m, config, level, index, self._contents) for index in range(config.lanes(level))]
        m.d.comb += self.rows.found.eq(
            merged([lane.connect_rows(evaluating, adapting, self.rows) for lane in lanes])
        )
        fires = self.fired.payload.lines
        m.d.comb += fires.eq(Cat(lane.gather(evaluating, lane.module.verdict.fires) for lane in lanes))

        x, fires_of = _split(current.lines, level.inputs), _split(fires, level.modules)
        for lane in lanes:
            lane.recall(evaluating, adapting)
            # A folded lane chooses its network's values while the RAM is being read.
            ahead = int(schedule.folded)
            own = Const(1, level.modules) << schedule.carry(m, lane.place(adapting.slot[0]), 1, "place")
            others_fire = schedule.carry(m, lane.of_network(adapting.slot[0], fires_of), 1, "fires") & ~own
            first = lane.of_network(evaluating.slot[schedule.read - ahead], x)
            second = lane.of_network(adapting.slot[schedule.update - ahead], x)
            m.d.comb += [
                lane.module.evaluate.eq(evaluating.active[schedule.read]),
                lane.module.adapt.eq(adapting.active[schedule.read]),
                lane.module.move.eq(adapting.active[schedule.update]),
                lane.module.x.eq(schedule.carry(m, first, 1, "x")),
                lane.module.learned_x.eq(schedule.carry(m, second, 1, "learned_x")),
                lane.module.others_fire.eq(
                    schedule.carry(m, others_fire[: level.modules], schedule.read - ahead, "others_fire")
                ),
                lane.module.idle_limit.eq(self.idle_limit),
                lane.module.hold_limit.eq(self.hold_limit),
            ]
        self.probe(fires_of=fires_of, adapting=adapting)
        self._set_thresholds(m, lanes, evaluating, current.guided)
        if config.feedback and level.number:
            self._expect(m, lanes, evaluating, taken)
        if config.attention:
            self._attend(m, lanes, evaluating, adapting, fires_of)
        return m

    def _sequence(self, m: Module, current: Any, taken: Any) -> tuple[Sweep, Sweep]:
        schedule, fired = self._schedule, self.fired
        evaluating = Sweep(m, taken, schedule.slots, schedule.activate, "evaluating")
        adapting = Sweep(m, evaluating.end & current.learn, schedule.slots, schedule.store, "adapting")

        busy = Signal()
        with m.If(adapting.end | (evaluating.end & ~current.learn)):
            m.d.sync += busy.eq(0)
        with m.If(taken):
            m.d.sync += [busy.eq(1), current.eq(self.pattern.payload)]
        m.d.sync += fired.valid.eq(evaluating.end | (fired.valid & ~fired.ready))
        m.d.comb += [
            self.pattern.ready.eq((~busy | adapting.end) & ~fired.valid),
            self.idle.eq(~busy & ~fired.valid),
            fired.payload.below.eq(Cat(current.below, current.lines)),
            *(fired.payload[flag].eq(current[flag]) for flag in ("learn", "guided", "again")),
        ]
        return evaluating, adapting

    def _set_thresholds(self, m: Module, lanes: list[Lane], evaluating: Sweep, guided: Any) -> None:
        config, level = self._config, self._level
        if not config.feedback:
            m.d.comb += [lane.module.threshold.eq(self.threshold) for lane in lanes]
            return
        relief, priming = config.each("relief")[level.number], config.each("priming")[level.number]
        for port, margin in (("threshold", 0), ("priming_threshold", priming)):
            plain, lowered = (delay(m, self.threshold - (margin + less), name=port) for less in (0, relief))
            for lane in lanes:
                expected = guided & lane.of_module(
                    evaluating.slot[self._schedule.activate - 1], self.expected
                )
                m.d.comb += getattr(lane.module, port).eq(
                    Mux(delay(m, expected, name="expected"), lowered, plain)
                )

    def _expect(self, m: Module, lanes: list[Lane], evaluating: Sweep, taken: Any) -> None:
        level, activate = self._level, self._schedule.activate
        wanted: list[list[Any]] = [[] for _ in range(level.networks)]
        for lane in lanes:
            slot, lines = evaluating.slot[activate], delay(m, lane.module.expects, name="expects")
            for network, slots in lane.networks.items():
                in_network = (
                    evaluating.active[activate] & at_least(slot, slots.start) & ~at_least(slot, slots.stop)
                )
                wanted[network].append(Mux(delay(m, in_network, name="in_network"), lines, 0))
        m.d.sync += self.expects.eq(Mux(taken, 0, self.expects | Cat(map(merged, wanted))))

    def _attend(
        self, m: Module, lanes: list[Lane], evaluating: Sweep, adapting: Sweep, fires_of: list[Any]
    ) -> None:
        """Recruit a network's first spare module when all those in use are locked."""
        schedule, modules = self._schedule, self._level.modules
        enabled, locked = (
            _split(Cat(lane.gather(evaluating, lane.module.verdict[flag]) for lane in lanes), modules)
            for flag in ("enabled", "locked")
        )
        first_spare = [(~in_use & (in_use + 1))[:modules] for in_use in enabled]
        settled = [(each | ~in_use).all() for each, in_use in zip(locked, enabled, strict=True)]
        recruited = delay(
            m,
            Cat(Mux(go, spare, 0) for go, spare in zip(settled, first_spare, strict=True)),
            name="recruited",
        )
        novel = delay(m, Cat(~fires.any() for fires in fires_of), name="novel")
        slot = adapting.slot[schedule.decide - schedule.folded]
        for lane in lanes:
            m.d.comb += [
                lane.module.recruited.eq(schedule.carry(m, lane.of_module(slot, recruited), 1, "recruited")),
                lane.module.novel.eq(schedule.carry(m, lane.of_network(slot, novel), 1, "novel")),
            ]


def _split(bits: Any, size: int) -> list[Any]:
    return [bits[start : start + size] for start in range(0, len(bits), size)]
