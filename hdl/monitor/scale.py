"""The scale that calibration finds for each running mean."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.scale import FEW_CROSSINGS, LEAP_BITS

from ..lib.arithmetic import at_least, exceeds
from ..lib.pipeline import delay, delay_flag, register
from .layout import of_view, view_shape


def travel_bits(config: MonitorConfig) -> int:
    return config.mean_bits + (config.calibration - 1).bit_length()


class ScaleFinder(wiring.Component):
    """Finds an origin and a step from the lowest and highest of a running mean, and from its moves.

    `travel` is the sum of the moves, and `leap` the longest. `start` and the other inputs stay steady until
    `done` pulses, which takes a clock for each bit of `travel` and a few more. It must then fall.
    """

    def __init__(self, config: MonitorConfig) -> None:
        self._config = config
        super().__init__(
            {
                "start": In(1),
                "view": In(view_shape(config)),
                "low": In(config.mean_bits),
                "high": In(config.mean_bits),
                "travel": In(travel_bits(config)),
                "leap": In(config.mean_bits),
                "done": Out(1),
                "origin": Out(config.mean_bits),
                "step": Out(config.mean_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        span = delay(m, (self.high - self.low)[: config.mean_bits], name="span")
        widened = self._widen(m, span) if config.frozen else span
        by_span = of_view(m, config, self.view, "by_span", lambda view: widened.shift_right(view.span_bits))
        by_noise, divided = self._divide(m)
        is_noisy = delay(m, exceeds(by_noise, by_span), name="is_noisy")
        wider = delay(m, Mux(is_noisy, by_noise, by_span), name="wider")
        is_wide = delay(m, at_least(wider, config.least_step), name="is_wide")
        twice_origin = delay(m, self.low + self.high, name="ends") + (1 << config.fraction_bits)
        m.d.comb += [
            self.step.eq(Mux(is_wide, wider, config.least_step)),
            self.origin.eq(delay(m, twice_origin[1:], name="middle")),
            self.done.eq(delay_flag(m, divided, 4, name="divided")),
        ]
        return m

    def _widen(self, m: Module, span: Any) -> Any:
        """The span of a channel that drifts is doubled once or twice."""
        leaps = delay(m, exceeds(self.leap.shift_left(LEAP_BITS), span), name="leaps")
        widened = span
        for crossings in FEW_CROSSINGS:
            seldom = delay(m, exceeds(span * crossings, self.travel), name=f"crosses_under_{crossings}")
            widened = Mux(seldom & ~leaps, widened.shift_left(1), widened)
        return widened

    def _divide(self, m: Module) -> tuple[Any, Any]:
        """The travel over the view's divisor, a bit a clock, and a strobe for the clock that ends it."""
        config, bits = self._config, len(self.travel)
        divisor = of_view(m, config, self.view, "divisor", lambda view: view.noise_divisor)
        digits, remainder = register("digits", bits), register("remainder", len(divisor))
        left = Signal(range(bits + 1))
        partial = Cat(digits[-1], remainder)
        difference = partial - divisor
        with m.If(~self.start):
            m.d.sync += [digits.eq(self.travel), remainder.eq(0), left.eq(bits)]
        with m.Elif(left != 0):
            m.d.sync += [
                digits.eq(Cat(~difference[-1], digits)),
                remainder.eq(Mux(difference[-1], partial, difference)),
                left.eq(left - 1),
            ]
        return digits[: config.mean_bits], self.start & (left == 1)
