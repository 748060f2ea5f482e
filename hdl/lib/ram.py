"""The one block RAM that every core uses."""

import math
from collections.abc import Sequence
from typing import Any

from amaranth import Module, Shape, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

READ_LATENCY = 2
_ICE40_SHAPES = ((2, 2048), (4, 1024), (8, 512), (16, 256))


def initialised_memory(width: int, depth: int, init: Sequence[int]) -> Any:
    """A memory of at least this size, padded so that a stock `synth_ice40` keeps its initial values.

    Yosys 0.71 spreads the undefined bits of a partly used iCE40 block into the defined ones. A memory that
    fills whole blocks has none, and neither has a shallow one in the narrowest mode that holds it.
    """

    def round_up(value: int, step: int) -> int:
        return -(-value // step) * step

    shapes = [(round_up(width, bits), round_up(depth, words)) for bits, words in _ICE40_SHAPES]
    padded_width, padded_depth = min(shapes, key=math.prod)
    if depth <= _ICE40_SHAPES[-1][1]:  # so that it can stay in LUT RAM on other families
        padded_depth = round_up(depth, 8)
    # The spare bits are written as 0 and start as 1, or Yosys would remove them as constants.
    spare = (1 << padded_width) - (1 << width)
    words = [word | spare for word in init] or [spare]
    return memory.Memory(shape=padded_width, depth=padded_depth, init=words)


def _read_only_words(width: int, entries: Sequence[int]) -> list[int]:
    # Yosys removes a bit that is the same in every word, which would leave a block partly used.
    # So a word of ones follows the entries, and the memory has room for one of zeros after that.
    return [entry % (1 << width) for entry in (*entries, -1)]


def rom(m: Module, name: str, shape: Any, entries: Sequence[int], address: Any) -> Any:
    """`entries[address]`, a clock later."""
    width = Shape.cast(shape).width
    words = _read_only_words(width, entries)
    m.submodules[name] = table = initialised_memory(width, len(words) + 1, words)
    reader = table.read_port()
    entry = Signal(shape, name=f"{name}_entry")
    m.d.comb += [reader.addr.eq(address), entry.eq(reader.data)]
    return entry


class Ram(wiring.Component):
    """A block RAM with one write port and one read port, and a read latency of two clocks.

    It takes an address on every clock. Reading a word on the clock that writes it gives undefined data. With
    `single_port`, so does reading any word on a clock that writes, which lets a platform use single-port
    memory. Without `init`, a word is undefined until it is written.

    Wide memories whose words are combined bit by bit each give their `region`, so that a build can keep the
    blocks for the same bits together.

    A platform may offer `ram_form(ram)`, which returns a module of vendor cells or None for this form.
    """

    def __init__(
        self,
        width: int,
        depth: int,
        *,
        init: Sequence[int] | None = None,
        single_port: bool = False,
        region: int | None = None,
    ) -> None:
        self.width = width
        self.depth = depth
        self.init = init
        self.single_port = single_port
        self.region = region
        super().__init__(
            {
                "read_address": In(range(depth)),
                "read_data": Out(width),
                "write_address": In(range(depth)),
                "write_data": In(width),
                "write_enable": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        if hasattr(platform, "ram_form") and (form := platform.ram_form(self)) is not None:
            return form

        m = Module()
        if self.init is None:
            depth = max(self.depth, 2)  # Yosys fails on an address of no bits
            m.submodules.words = words = memory.Memory(shape=self.width, depth=depth, init=())
        else:
            m.submodules.words = words = initialised_memory(self.width, self.depth, self.init)
        reader = words.read_port()
        writer = words.write_port()
        data_register = Signal(self.width, reset_less=True)
        m.d.sync += data_register.eq(reader.data)
        m.d.comb += [
            reader.addr.eq(self.read_address),
            self.read_data.eq(data_register),
            writer.addr.eq(self.write_address),
            writer.data.eq(self.write_data),
            writer.en.eq(self.write_enable),
        ]
        return m


class Rom(Ram):
    """A `Ram` whose write port is left unconnected. A shallow one becomes plain logic."""

    def __init__(self, width: int, entries: Sequence[int]) -> None:
        words = _read_only_words(width, entries)
        super().__init__(width, len(words) + 1, init=words)
