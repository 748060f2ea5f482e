"""The pipelined arithmetic against Python's own, with new operands on every clock."""

import itertools
import operator

import pytest
from amaranth import Cat, Module, Signal
from amaranth.sim import Simulator

from neural_cortex.hdl.lib.arithmetic import (
    any_of,
    at_least,
    count_ones,
    count_ones_clocks,
    divide,
    exceeds,
    multiply,
)
from neural_cortex.hdl.lib.pipeline import Pipelined


def ones(m, a, b):
    bits = list(Cat(a, b))
    return Pipelined(Cat(count_ones(m, bits)), count_ones_clocks(len(bits)))


CASES = {
    "product": (multiply, operator.mul),
    "constant product": (lambda m, a, b: multiply(m, 100, a), lambda a, b: 100 * a),
    "quotient": (lambda m, a, b: divide(m, a, b, 5)[0], operator.floordiv),
    "remainder": (lambda m, a, b: divide(m, a, b, 5)[1], operator.mod),
    "constant quotient": (lambda m, a, b: divide(m, a, 3, 4)[0], lambda a, b: a // 3),
    "exceeds": (lambda m, a, b: Pipelined(exceeds(a, b), 0), operator.gt),
    "at least": (
        lambda m, a, b: Pipelined(Cat(at_least(a, bound) for bound in range(34)), 0),
        lambda a, b: sum((a >= bound) << bound for bound in range(34)),
    ),
    "any of": (lambda m, a, b: any_of(m, list(a)), lambda a, b: a != 0),
    "ones": (ones, lambda a, b: a.bit_count() + b.bit_count()),
}


@pytest.mark.parametrize("name", CASES)
def test_every_operand_gives_the_right_value_after_the_stated_clocks(name):
    build, expected = CASES[name]
    m, a, b = Module(), Signal(5), Signal(3)
    result = build(m, a, b)
    m.d.sync += Signal().eq(0)  # so that there is a clock even without a pipeline
    operands = list(itertools.product(range(32), range(1, 8)))
    seen = []

    async def bench(context):
        for x, y in operands + operands[: result.latency]:
            context.set(a, x)
            context.set(b, y)
            seen.append(context.get(result.value))
            await context.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen[result.latency :] == [expected(x, y) for x, y in operands]
