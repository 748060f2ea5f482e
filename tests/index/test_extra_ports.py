"""An engine's own ports, such as one to external memory, become ports of the core."""

from amaranth import Module
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.engine import Engine
from neural_cortex.hdl.lib.retention import RetainingCore


class Incrementer(Engine):
    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.address.eq(self.data + 1)
        return m


class CoreWithPorts(IndexCore):
    def make_engine(self, config, contents):
        return Incrementer(config, in_flight=1, setup_clocks=0, patience=1, data=In(8), address=Out(8))


def test_an_engine_s_extra_ports_pass_through_the_core_and_its_reset_wrapper():
    core = RetainingCore(CoreWithPorts(IndexConfig(regions=2, columns=2, names=2)), None)

    async def bench(context):
        context.set(core.data, 41)
        assert context.get(core.address) == 42

    simulator = Simulator(core)
    simulator.add_testbench(bench)
    simulator.run()
