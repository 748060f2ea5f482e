"""What the emitted RTL says about memories."""

import re

import pytest
from amaranth import Module, ResetInserter, Signal
from amaranth.lib import memory, wiring

from neural_cortex.hdl.lib.ram import Ram
from neural_cortex.hdl.netlist import to_rtlil, to_verilog


class TwoMemories(wiring.Component):
    """A Ram under a transformer, beside an ordinary memory that must be left as it is."""

    def __init__(self, init):
        self.ram = Ram(12, 3, init=init)
        super().__init__({"address": wiring.In(2), "data": wiring.In(12), "both": wiring.Out(12)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ResetInserter(self.data[0])(self.ram)
        m.submodules.other = other = memory.Memory(shape=12, depth=2, init=[0x777])
        reader, writer = other.read_port(), other.write_port()
        m.d.comb += [port.eq(self.address) for port in (self.ram.read_address, reader.addr)]
        m.d.comb += [
            port.eq(self.data) for port in (self.ram.write_data, self.ram.write_address, writer.data)
        ]
        m.d.comb += [port.eq(1) for port in (self.ram.write_enable, writer.en)]
        m.d.comb += self.both.eq(self.ram.read_data ^ reader.data)
        return m


@pytest.mark.parametrize(("init", "expected"), [(None, []), ([0xABC, 0x001], ["abc", "001", *["000"] * 6])])
def test_only_a_ram_with_init_has_initial_values(init, expected):
    text = to_verilog(TwoMemories(init), "top")
    assert re.findall(r"words\[\d\] = 16'h.(\w+);", text) == expected
    assert re.findall(r"other\[\d\] = 12'h(\w+);", text) == ["777", "000"]
    assert text.count("no_rw_check") == 1


class Ring(wiring.Component):
    out: wiring.Out(1)

    def elaborate(self, platform):
        m, inverter, inner = Module(), Module(), Signal()
        m.submodules.inverter = inverter
        inverter.d.comb += inner.eq(~self.out)
        m.d.comb += self.out.eq(inner)
        return m


def test_a_combinational_loop_through_two_modules_is_refused():
    with pytest.raises(Exception, match="Combinational cycle"):
        to_verilog(Ring(), "top")


def test_only_a_ram_is_freed_of_collision_logic():
    assert sorted(re.findall(r"COLLISION_X_MASK (\S+)", to_rtlil(TwoMemories(None), "top"))) == ["1'0", "1'1"]


def test_the_text_does_not_grow_with_an_undefined_memory():
    assert len(to_rtlil(Ram(32, 1 << 20), "top")) < 4000
