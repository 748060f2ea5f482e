"""The first stage: it buffers the calibration, and offers each value to each view."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import Part, is_calibrated

from ..lib.pipeline import delay, delay_flag
from ..lib.ram import READ_LATENCY, Ram
from .layout import Stage, give_words, state_ports, value_layout


def sample_layout(config: MonitorConfig) -> data.ArrayLayout:
    """Each channel's value, offset so that it is not negative, and above that its gap."""
    return data.ArrayLayout(config.sample_bits + 1, config.channels)


class Feeder(wiring.Component):
    """Buffers samples until the calibration is whole, replays them, and from then on passes samples on.

    It takes `sample` on each clock with `loads`, and a pulse on `start` acts on the last one. Both are for
    when it is idle. Values leave channel by channel, and each waits on `out` for as long as it must.
    """

    def __init__(self, config: MonitorConfig, contents: Contents | None) -> None:
        self._config = config
        finished = contents is not None and is_calibrated(contents)
        self._buffered: list[int] = (
            [] if contents is None or finished else contents["buffer"].ravel().tolist()
        )
        self._gathered = config.calibration if finished else len(self._buffered) // config.channels
        super().__init__(
            {
                "sample": In(sample_layout(config)),
                "loads": In(1),
                "start": In(1),
                "calibrated": Out(1, init=finished),
                "out": Out(stream.Signature(value_layout(config))),
                **state_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, out = self._config, self.out.payload
        depth, init = config.calibration * config.channels, self._buffered
        m.submodules.buffer = buffer = Ram(config.sample_bits + 1, depth, init=init or None, single_port=True)
        gathered = Signal(range(config.calibration + 1), init=self._gathered)
        address = Signal(range(depth), init=len(init))
        waiting = Signal(sample_layout(config), reset_less=True)
        m.d.comb += [
            buffer.read_address.eq(address),
            buffer.write_address.eq(address),
            buffer.write_data.eq(waiting[0]),
            Cat(out.value, out.gap).eq(waiting[0]),
        ]
        m.d.sync += self.calibrated.eq(gathered == config.calibration)
        self._sequence(m, buffer, gathered, address, waiting)

        in_buffer = delay(m, self.place.part == Part.BUFFER, name="in_buffer")
        with m.If(self.loads):
            m.d.sync += waiting.eq(self.sample)
        with m.Elif(self.writes):
            m.d.sync += waiting[0].eq(self.word)
        is_word = in_buffer & ~self.place.is_count
        restores_word = delay_flag(m, self.writes & is_word, name="restores_word")
        with m.If(restores_word):
            m.d.comb += buffer.write_enable.eq(1)
        with m.If(delay_flag(m, self.passes & is_word, name="passes_word")):
            m.d.sync += address.eq(address + 1)
        with m.If(self.passes & in_buffer & self.place.is_count):
            m.d.sync += [address.eq(0), gathered.eq(Mux(self.writes, self.word, gathered))]
        with m.If(self.clear):
            m.d.sync += [address.eq(0), gathered.eq(0)]
        give_words(m, self, {Part.BUFFER: Mux(self.place.is_count, gathered, buffer.read_data)})
        return m

    def _sequence(self, m: Module, buffer: Ram, gathered: Any, address: Any, waiting: Any) -> None:
        config, out = self._config, self.out.payload
        channel = Signal.like(out.channel, name="channel")
        view = Signal.like(out.view, name="view")
        stage = Signal(Stage, reset_less=True)
        row = Signal.like(out.row, name="row", reset_less=True)
        m.d.comb += [out.channel.eq(channel), out.view.eq(view), out.stage.eq(stage), out.row.eq(row)]
        last_channel = channel == config.channels - 1
        last_row = delay(m, row == config.calibration - 1, name="last_row")
        completes = delay(m, gathered == config.calibration - 1, name="completes")
        fetching = Signal()
        fetched = delay_flag(m, fetching, READ_LATENCY, name="fetched")

        def next_channel() -> None:
            m.d.sync += [
                channel.eq(Mux(last_channel, 0, channel + 1)),
                address.eq(address + 1),
                waiting.eq(waiting.as_value() >> len(waiting[0])),
            ]

        with m.FSM(name="feeding"):
            with m.State("IDLE"):
                m.d.comb += self.idle.eq(1)
                m.d.sync += [stage.eq(Mux(self.calibrated, Stage.LIVE, Stage.MEASURE)), row.eq(0)]
                with m.If(self.start & self.calibrated):
                    m.next = "OFFER"
                with m.Elif(self.start):
                    m.next = "GATHER"
            with m.State("GATHER"):
                m.d.comb += buffer.write_enable.eq(1)
                next_channel()
                with m.If(last_channel):
                    m.d.sync += gathered.eq(gathered + 1)
                    m.next = "IDLE"
                    with m.If(completes):
                        m.next = "REWIND"
            with m.State("REWIND"):
                m.d.sync += [address.eq(0), row.eq(0)]
                m.next = "FETCH"
            with m.State("FETCH"):
                m.d.comb += fetching.eq(1)
                m.next = "AWAIT_VALUE"
            with m.State("AWAIT_VALUE"):
                m.d.sync += waiting[0].eq(buffer.read_data)
                with m.If(fetched):
                    m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.out.valid.eq(1)
                with m.If(self.out.ready):
                    m.d.sync += view.eq(view + 1)
                    with m.If(view == len(config.views) - 1):
                        m.d.sync += view.eq(0)
                        m.next = "ADVANCE"
            with m.State("ADVANCE"):
                next_channel()
                with m.If(stage == Stage.LIVE):
                    m.next = "OFFER"
                    with m.If(last_channel):
                        m.next = "IDLE"
                with m.Elif(~last_channel):
                    m.next = "FETCH"
                with m.Elif(~last_row & (stage != Stage.SCALE)):
                    m.d.sync += row.eq(row + 1)
                    m.next = "FETCH"
                with m.Elif(stage == Stage.LEARN):
                    m.next = "IDLE"
                with m.Else():
                    m.d.sync += stage.eq(stage + 1)
                    m.next = "REWIND"
