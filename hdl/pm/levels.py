"""Levels of networks in a pipeline, with feedback."""

from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.pm.config import PMConfig

from .contents import RowPort
from .network import Networks
from .sums import merged


def settings_layout(config: PMConfig) -> data.StructLayout:
    return data.StructLayout({setting.name: setting.maximum.bit_length() for setting in config.settings})


class LevelPipeline(wiring.Component):
    """A pipeline of levels that answers each pattern with a bit for every module.

    Each level works on a different pattern, and back-pressure on `fires` stalls them in turn. With feedback,
    a query goes through all the levels once for each pass, and only its last gives an answer. `settings` may
    change, and `rows` be used, only while `idle`.
    """

    def __init__(self, config: PMConfig, contents: Contents | None = None) -> None:
        self._config, self._contents = config, contents
        super().__init__(
            {
                "pattern": In(stream.Signature(data.StructLayout({"inputs": config.inputs, "learn": 1}))),
                "fires": Out(stream.Signature(config.total_modules)),
                "idle": Out(1),
                "settings": In(settings_layout(config)),
                "rows": In(RowPort(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, settings = self._config, self.settings
        levels = [Networks(config, level, self._contents) for level in config.levels]
        for number, networks in enumerate(levels):
            m.submodules[f"level_{number}"] = networks
            m.d.comb += [
                networks.threshold.eq(settings[f"threshold_{number}"]),
                networks.idle_limit.eq(settings.idle_limit),
                networks.hold_limit.eq(settings.hold_limit),
                *(
                    getattr(networks.rows, port).eq(getattr(self.rows, port))
                    for port in ("module", "read", "write", "row")
                ),
            ]
        for below, above in pairwise(levels):
            wiring.connect(m, below.fired, above.pattern)
            m.d.comb += below.expected.eq(above.expects)

        bottom, top = levels[0].pattern, levels[-1].fired
        learn = self.pattern.payload.learn & settings.learning
        returning = Signal()
        waiting = Signal()
        m.d.comb += [
            bottom.payload.lines.eq(Cat(self.pattern.payload.inputs[at] for at in config.wiring.tolist())),
            bottom.payload.learn.eq(learn),
            bottom.valid.eq(self.pattern.valid & ~waiting),
            self.pattern.ready.eq(bottom.ready & ~waiting & ~bottom.payload.again.any()),
            returning.eq(top.valid & top.payload.again.any()),
            top.ready.eq(self.fires.ready | returning),
            self.fires.valid.eq(top.valid & ~returning),
            self.fires.payload.eq(Cat(top.payload.below, top.payload.lines)),
            self.idle.eq(Cat(networks.idle for networks in levels).all()),
            self.rows.found.eq(merged([networks.rows.found.as_value() for networks in levels])),
        ]

        if config.feedback:
            passes = Signal(range(config.feedback + 1))
            again = ~learn & (passes != settings.feedback)
            m.d.comb += [bottom.payload.guided.eq(passes != 0), bottom.payload.again.eq(again)]
            with m.If(bottom.valid & bottom.ready):
                m.d.sync += [waiting.eq(again), passes.eq(0)]
                with m.If(again):
                    m.d.sync += passes.eq(passes + 1)
            with m.If(returning):
                m.d.sync += waiting.eq(0)
        return m
