"""Indexes in levels, joined by streams."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.hierarchy.config import NESTED_OPS, HierarchyConfig
from neural_cortex.golden.hierarchy.contents import split_levels
from neural_cortex.golden.index.codes import Op, Status

from ..core import Core
from ..index.core import IndexCore
from ..lib.ports import forward
from ..lib.stream_register import stream_register
from .link import IN_FLIGHT, LevelLink
from .usage import UsageCheck


class HierarchyCore(Core):
    """Indexes in levels, in which the names that one level finds are the features of the next.

    It takes one operation at a time, on which all the levels work at once. A nested pattern enters at the
    bottom and is passed upward, and so is `clear`. Any other operation goes straight to the level at its
    `depth`. A pattern that ends with another `op` than the operation began with is `invalid`. So is a
    `forget` of a name that the level above uses, which a query of that level finds out first.
    """

    config: HierarchyConfig

    def __init__(
        self, config: HierarchyConfig, contents: Contents | None = None, *, counts_names: bool = False
    ) -> None:
        split = [None] * len(config.levels) if contents is None else split_levels(contents)
        self._levels = [IndexCore(level, own) for level, own in zip(config.levels[:-1], split, strict=False)]
        self._levels.append(IndexCore(config.top, split[-1], counts_names=counts_names))
        self._checks = [UsageCheck(above) for above in config.levels[1:]]
        searches = IN_FLIGHT + 2 + max((check.queries - 1 for check in self._checks), default=0)
        patience = searches * sum(level.patience for level in self._levels)
        super().__init__(config, patience=patience, **self._levels[-1].extra_ports)

        count = len(self._levels)
        self._sending = Signal()
        self._forward_pass = Signal()
        self._op = Signal.like(self.command.payload.op)
        self._lower_op = Signal.like(self._op)
        self._enters = Signal(count)  # one-hot, as is the next
        self._answers = Signal(count)
        self._below_full = Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for number, level in enumerate(self._levels):
            m.submodules[f"level{number}"] = level
        forward(m, self, self._levels[-1], self.extra_ports)
        initialised = Signal()
        with m.If(Cat(level.command.ready for level in self._levels).all()):
            m.d.sync += initialised.eq(1)
        command = stream_register(m, self.command, initialised)
        self._add_control(m, command)
        self._add_results(m)
        self._add_commands(m, command)
        return m

    def _add_control(self, m: Module, command: Any) -> None:
        beat, count = command.payload, len(self._levels)
        checked = Signal(count - 1)  # one-hot: the lower level at which a `forget` acts
        with m.FSM(name="operation"):
            with m.State("IDLE"):
                is_forward_pass = beat.op.matches(*NESTED_OPS, Op.CLEAR)
                at_depth = Cat(beat.depth == count - 1 - number for number in range(count))
                # For a level that does not exist, the top gets an unused opcode and answers `invalid`.
                no_such_level = ~is_forward_pass & ~at_depth.any()
                answers = Mux(is_forward_pass | no_such_level, 1 << count - 1, at_depth)
                with m.If(command.valid):
                    m.d.sync += [
                        self._forward_pass.eq(is_forward_pass),
                        self._op.eq(Mux(no_such_level, -1, beat.op)),
                        self._lower_op.eq(Mux(beat.op == Op.STORE, Op.LEARN, beat.op)),
                        self._enters.eq(Mux(is_forward_pass, 1, answers)),
                        self._answers.eq(answers),
                        self._below_full.eq(0),
                        checked.eq(at_depth[:-1]),
                    ]
                    m.next = "SEND"
                    if self._checks:
                        with m.If((beat.op == Op.FORGET) & at_depth[:-1].any()):
                            m.next = "AWAIT_NAME"
            if self._checks:
                self._add_usage_states(m, command, checked)
            with m.State("SEND"):
                m.d.comb += self._sending.eq(1)
                with m.If(command.valid & command.ready & beat.last):
                    m.next = "ANSWER"
            with m.State("ANSWER"):
                with m.If(self.result.valid & self.result.ready & self.result.payload.last):
                    m.next = "IDLE"

    def _add_usage_states(self, m: Module, command: Any, checked: Any) -> None:
        """Hold the last beat of a lower level's `forget` while the level above is queried for its name."""
        beat, checks = command.payload, self._checks
        with m.State("AWAIT_NAME"):
            m.d.comb += command.ready.eq(~beat.last)
            m.d.sync += [self._op.eq(Op.QUERY), self._lower_op.eq(Op.QUERY)]
            with m.If(command.valid & beat.last):
                m.next = "START_CHECK"
        with m.State("START_CHECK"):
            m.d.comb += Cat(check.start for check in checks).eq(checked)
            m.d.comb += [check.name.eq(beat.argument) for check in checks]
            m.next = "CHECK"
        with m.State("CHECK"):
            with m.If(~Cat(check.busy for check in checks).any()):
                used = (Cat(check.used for check in checks) & checked).any()
                m.d.sync += [self._op.eq(Op.FORGET), self._lower_op.eq(Mux(used, -1, Op.FORGET))]
                m.next = "SEND"

    def _add_results(self, m: Module) -> None:
        result = self.result.payload
        # If a part found no space the top answers `invalid` in one beat, but a `full` learn has top_k beats.
        padded = Signal(range(self.config.top.top_k))
        padding = self._below_full & (self._op == Op.LEARN) & (padded != self.config.top.top_k - 1)
        for number, level in enumerate(self._levels):
            with m.If(self._answers[number]):
                m.d.comb += [
                    self.result.valid.eq(level.result.valid),
                    level.result.ready.eq(self.result.ready & ~padding),
                    *(result[name].eq(level.result.payload[name]) for name, _ in result.shape()),
                ]
        with m.If(padding):
            m.d.comb += result.eq(0)
        with m.Elif(self._below_full):
            m.d.comb += result.status.eq(Status.FULL)
        with m.If(self.result.valid & self.result.ready):
            m.d.sync += padded.eq(Mux(padding, padded + 1, 0))

    def _add_commands(self, m: Module, command: Any) -> None:
        """Each level takes the core's commands if the operation enters there, and otherwise its link's."""
        count, beat = len(self._levels), command.payload
        ends = Mux(beat.last, count, Mux(self._forward_pass, Mux(beat.ends < count, beat.ends, count - 1), 0))
        link = None
        for number, level in enumerate(self._levels):
            is_top = number == count - 1
            op = self._op if is_top else self._lower_op
            own = level.command.payload
            own_ends = Signal(range(count + 1), name=f"ends{number}")
            offered = Signal(name=f"offered{number}")
            taken = Signal(name=f"taken{number}")
            link_ready = Signal(init=1, name=f"link_ready{number}")
            m.d.comb += [
                level.command.valid.eq(offered & link_ready),
                taken.eq(level.command.ready & link_ready),
            ]
            with m.If(self._enters[number] | (link is None)):
                m.d.comb += [
                    own_ends.eq(ends),
                    own.op.eq(Mux(beat.op == self._op, op, -1)),
                    own.empty.eq(beat.empty),
                    own.present.eq(beat.present),
                    own.feature[0].eq(_narrowed(beat.feature, len(own.feature[0]))),
                    own.argument.eq(_narrowed(beat.argument, len(own.argument))),
                ]
                with m.If(self._sending & self._enters[number]):
                    m.d.comb += [offered.eq(command.valid), command.ready.eq(taken)]
            if link is not None:
                with m.Else():
                    m.d.comb += [
                        own.eq(link.command.payload),
                        own.op.eq(op),
                        own_ends.eq(link.ends),
                        offered.eq(link.command.valid),
                        link.command.ready.eq(taken),
                    ]
            m.d.comb += own.last.eq(own_ends.any())
            if not is_top:
                link = self._add_link(m, number, own_ends, link_ready)

    def _add_link(self, m: Module, number: int, ends: Any, link_ready: Any) -> LevelLink:
        level = self._levels[number]
        link = LevelLink(level.config, self.config.levels[number + 1], len(self._levels))
        m.submodules[f"link{number}"] = link
        m.submodules[f"usage{number}"] = check = self._checks[number]
        wiring.connect(m, check.command, link.check)
        above = self._levels[number + 1].result
        m.d.comb += [check.result.valid.eq(above.valid), check.result.payload.eq(above.payload)]
        with m.If(check.result.ready):
            m.d.comb += above.ready.eq(1)
        with m.If(self._forward_pass):
            wiring.connect(m, level.result, link.answer)
            m.d.comb += [
                link_ready.eq(link.sent.ready),
                link.sent.valid.eq(level.command.valid & level.command.ready & ends.any()),
                link.sent.payload.eq(ends - 1),
            ]
        with m.If(link.below_full):
            m.d.sync += self._below_full.eq(1)
        return link


def _narrowed(value: Any, width: int) -> Any:
    """A value too wide for a level's field becomes all ones, which is out of range there."""
    return Mux(value[width:].any(), -1, value[:width])
