"""Pipeline registers, named so that they can be found in Verilog and in a waveform.

`row_d2` is `row` two clocks later, `valid_d1to3` a shift register of three flags, and `job_q` a register
with an enable. A register takes its source's name, so give a `name` when the source is an expression.
These functions add statements to the module. Call them outside any `If` or `State`, which would gate them.
"""

import re
from collections import Counter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from amaranth import Cat, Const, Module, Mux, Signal, Value

_USES: WeakKeyDictionary[Module, Counter[str]] = WeakKeyDictionary()


class Pipelined(NamedTuple):
    """A value that follows its operands by `latency` clocks."""

    value: Any
    latency: int

    def at(self, m: Module, latency: int, name: str | None = None) -> Any:
        """The value, delayed until it follows its operands by `latency`."""
        return delay(m, self.value, latency - self.latency, name=name)


def unique_name(m: Module, name: str) -> str:
    """`name` the first time that a module asks for it, and then `name_1`, `name_2` and so on."""
    uses = _USES.setdefault(m, Counter())
    uses[name] += 1
    return name if uses[name] == 1 else f"{name}_{uses[name] - 1}"


def register(name: str, shape: Any = 1) -> Any:
    """A signal with no reset."""
    return Signal(shape, name=name, reset_less=True)


def _origin(value: Any, name: str | None) -> tuple[str, int]:
    """The name at the head of a pipeline, and how many stages `value` is from there."""
    name = name or getattr(Value.cast(value), "name", "unnamed")
    stage = re.fullmatch(r"(.*)_d(\d+)(_\d+)?", name)
    return (stage[1], int(stage[2])) if stage else (name, 0)


def delay(m: Module, value: Any, clocks: int = 1, *, name: str | None = None) -> Any:
    """Data `clocks` later. It has no reset, which spares routing, so a flag must say when it is valid."""
    assert clocks >= 0
    name, depth = _origin(value, name)
    for number in range(depth + 1, depth + clocks + 1):
        stage = register(unique_name(m, f"{name}_d{number}"), value.shape())
        m.d.sync += stage.eq(value)
        value = stage
    return value


def delay_flag(m: Module, value: Any, clocks: int = 1, *, name: str | None = None) -> Any:
    """A control bit `clocks` later. Reset clears every stage."""
    assert clocks >= 0
    if clocks == 0:
        return value
    name, depth = _origin(value, name)
    stages = f"{depth + 1}to{depth + clocks}" if clocks > 1 else depth + 1
    stage = Signal(clocks, name=unique_name(m, f"{name}_d{stages}"))
    m.d.sync += stage.eq(Cat(value, stage))
    return stage[-1] if clocks > 1 else stage


def hold(m: Module, value: Any, enable: Any, *, name: str | None = None) -> Any:
    """What `value` was on the last clock with `enable`."""
    stage = register(unique_name(m, f"{_origin(value, name)[0]}_q"), value.shape())
    with m.If(enable):
        m.d.sync += stage.eq(value)
    return stage


def outstanding(m: Module, begins: Any, ends: Any, most: int, name: str) -> Any:
    """High from each `begins` until one clock after its `ends`. Up to `most` may have begun and not ended."""
    count = Signal(range(most + 1), name=name)
    some = Signal(name=f"any_{name}")
    m.d.sync += [count.eq(count + begins - ends), some.eq(begins | (count != 0))]
    return begins | some


def high_after(m: Module, pulse: Any, clocks: int, name: str) -> Any:
    """A register that is high for `clocks` after each `pulse`."""
    if not clocks:
        return Const(0)
    left = Signal(range(clocks + 1), name=f"{name}_clocks")
    high = Signal(name=name)
    m.d.sync += [left.eq(Mux(pulse, clocks, left - high)), high.eq(pulse | (high & (left != 1)))]
    return high
