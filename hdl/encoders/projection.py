"""A projection's sums: the counterpart of `golden/encoders/projection.py`."""

import math
from typing import Any

import numpy as np
from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.encoders import TableEncoder

from ..lib.arithmetic import at_least, multiply, total
from ..lib.pipeline import Pipelined, delay, delay_flag, register
from .lanes import factor_bits
from .tables import LOOKUP_LATENCY, look_up

_WEIGHTS_PER_WORD = 4


def multipliers(encoder: TableEncoder) -> int:
    return encoder.features * encoder.samples_per_beat if encoder.projection else 0


def projector_latency(encoder: TableEncoder) -> int:
    """From `ends` to the first feature, with multipliers that take one clock."""
    return LOOKUP_LATENCY + (encoder.samples_per_beat - 1).bit_length() + encoder.features + 3


class Projector(wiring.Component):
    """Adds up each lane's factor times the weights in `row`, from a clock with `begins` to one with `ends`.

    It is a chain with a stage for each output, so that no wire is long and nothing stalls. The features then
    leave in order, one a clock. `ends` must be at least as many clocks apart as there are features.

    A platform may state its number of `multipliers`. If they are too few, products are made in logic.
    """

    def __init__(self, encoder: TableEncoder) -> None:
        assert encoder.projection
        self._encoder, self._projection = encoder, encoder.projection
        self._sum_bits = encoder.projection.sum_bits(encoder.fields)
        lanes, weights = encoder.samples_per_beat, encoder.projection.matrix
        # Watched inputs, and lanes past a row's end, get rows too.
        rows = math.ceil(max(len(weights), len(encoder.inputs)) / lanes)
        padded = np.pad(weights, ((0, rows * lanes - len(weights)), (0, 0)))
        self._weights = padded.reshape(rows, lanes, -1)
        super().__init__(
            {
                "factors": In(data.ArrayLayout(factor_bits(encoder), lanes)),
                "row": In(range(rows)),
                "begins": In(1),
                "ends": In(1),
                "feature": Out(range(encoder.levels)),
                "valid": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        in_logic = multipliers(self._encoder) > getattr(platform, "multipliers", math.inf)
        factors = delay(m, self.factors.as_value(), LOOKUP_LATENCY - 1, name="factors")
        begins, ends = self.begins, self.ends
        feature: Any = 0
        valid: Any = 0

        # Features move down the chain at half the speed of samples, so the last stage's comes out first.
        for stage, (output, weights) in enumerate(self._weights_by_stage(m)):
            factors = delay(m, factors)
            products = [
                _product(m, factor, weight, in_logic)
                for factor, weight in zip(self.factors.shape()(factors), weights, strict=True)
            ]
            added = total(m, [product.value for product in products], "products")
            lag = 1 if stage else LOOKUP_LATENCY + products[0].latency + added.latency
            begins, ends = delay(m, begins, lag), delay_flag(m, ends, lag if stage else lag + 2, name="ends")
            own = self._feature(m, output, added.value, begins)
            feature = delay(m, Mux(ends, own, feature), name=f"feature_at_{stage}")
            valid = delay_flag(m, ends | valid, name=f"valid_at_{stage}")
            if output:
                feature, valid = delay(m, feature), delay_flag(m, valid)
        m.d.comb += [self.feature.eq(feature), self.valid.eq(valid)]
        return m

    def _weights_by_stage(self, m: Module) -> list[tuple[int, list[Any]]]:
        """Each stage's output, and its weight for each lane. Stages share a memory if one lane is all."""
        _, lanes, outputs = self._weights.shape
        sharing, row, stages = _WEIGHTS_PER_WORD // lanes, self.row, []
        for first in range(0, outputs, sharing):
            served = range(outputs - 1, -1, -1)[first : first + sharing]
            columns = {
                f"{output}_{lane}": self._weights[:, lane, output].tolist()
                for output in served
                for lane in range(lanes)
            }
            found = look_up(m, f"weights_{served[0]}", columns, row)
            for lag, output in enumerate(served):
                weights = [delay(m, found[f"{output}_{lane}"], lag, name="weight") for lane in range(lanes)]
                stages.append((output, weights))
            row = delay(m, row, sharing if served[-1] else 0)
        return stages

    def _feature(self, m: Module, output: int, term: Any, begins: Any) -> Any:
        """An output's feature, two clocks after the last `term` of its sum."""
        projection = self._projection
        running = register(f"sum_{output}", signed(self._sum_bits))
        m.d.sync += running.eq(Mux(begins, projection.offsets[output], running) + term)
        steps, top = running[:-1][min(projection.shifts[output], self._sum_bits - 1) :], projection.levels - 1
        clipped = Signal(range(projection.levels), reset_less=True, name=f"clipped_{output}")
        m.d.sync += clipped.eq(Mux(running[-1], 0, Mux(at_least(steps, top), top, steps)))
        return clipped


def _product(m: Module, factor: Any, weight: Any, in_logic: bool) -> Pipelined:
    if not in_logic:
        return Pipelined(delay(m, factor * weight, name="product"), 1)
    product = multiply(m, factor, weight)
    value = product.value.as_signed() if weight.shape().signed else product.value
    return Pipelined(delay(m, value, name="product"), product.latency + 1)
