"""RAMs that give no more than `Ram` promises."""

import re
from collections.abc import Callable
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.back import rtlil
from amaranth.lib import memory

from neural_cortex.hdl.amaranth_internals.fragments import ports_of
from neural_cortex.hdl.lib.ram import Ram
from neural_cortex.hdl.netlist import RamFixUp


def _inverted_on_odd_clocks(m: Module, word: Any) -> Any:
    """Were it always inverted, a read that meets the write of a flag would see the flag's new value."""
    is_odd = Signal(reset_less=True)
    m.d.sync += is_odd.eq(~is_odd)
    return Mux(is_odd, ~word, word)


class StrictRams:
    """A platform on which every read that `Ram` leaves undefined gives `junk(m, word)`.

    The portable form reads a `single_port` RAM correctly during a write, and a real one does not.
    """

    def __init__(self, junk: Callable[[Module, Any], Any] = _inverted_on_odd_clocks) -> None:
        self._junk = junk

    def ram_form(self, ram: Ram) -> Module:
        m = Module()
        words = memory.Memory(shape=ram.width, depth=max(ram.depth, 2), init=ram.init or ())
        m.submodules.words = words
        reader, writer = words.read_port(domain="comb"), words.write_port()
        spoiled = ram.write_enable & (ram.single_port | (ram.read_address == ram.write_address))
        fetched, output = Signal(ram.width, reset_less=True), Signal(ram.width, reset_less=True)
        m.d.sync += [fetched.eq(Mux(spoiled, self._junk(m, reader.data), reader.data)), output.eq(fetched)]
        m.d.comb += [
            reader.addr.eq(ram.read_address),
            ram.read_data.eq(output),
            writer.addr.eq(ram.write_address),
            writer.data.eq(ram.write_data),
            writer.en.eq(ram.write_enable),
        ]
        return m


def strict_rtlil(component: Any, name: str, *, sources: bool = False) -> str:
    """Like `to_rtlil`; with `sources`, each cell names the line that made it."""
    design = RamFixUp(component)
    text = design.apply(rtlil.convert(design, name, ports=ports_of(component), emit_src=sources))
    # That marks colliding reads as undefined, which Yosys refuses on this form's unclocked ports.
    return re.sub(r"(COLLISION_X_MASK \d+')(1+)", lambda mask: mask[1] + "0" * len(mask[2]), text)
