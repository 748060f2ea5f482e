"""A core whose Verilog is in another file."""

from typing import Any

from amaranth import ClockSignal, Instance, ResetSignal

from ..amaranth_internals.fragments import ports_of
from ..core import Core


class CoreInstance(Core):
    """An instance of the Verilog `module` that holds `core`, so that its contents are written once."""

    def __init__(self, core: Core, module: str) -> None:
        self._module = module
        super().__init__(core.config, patience=core.patience, **core.extra_ports)

    def elaborate(self, platform: Any) -> Instance:
        ports = [(direction.value[0], name, value) for name, (value, direction) in ports_of(self).items()]
        return Instance(self._module, ("i", "clk", ClockSignal()), ("i", "rst", ResetSignal()), *ports)
