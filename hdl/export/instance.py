"""A core whose Verilog is in another file."""

from collections.abc import Mapping
from typing import Any

from amaranth import ClockSignal, Instance, ResetSignal
from amaranth.lib.wiring import Member

from ..amaranth_internals.fragments import ports_of
from ..core import Core


class CoreInstance(Core):
    """An instance of the Verilog `module` that holds `core`, so that its contents are written once."""

    def __init__(self, core: Core, module: str, extra_ports: Mapping[str, Member] | None = None) -> None:
        """`extra_ports` are the module's, if they are not the core's."""
        self._module = module
        ports = core.extra_ports if extra_ports is None else extra_ports
        super().__init__(core.config, patience=core.patience, **ports)

    def elaborate(self, platform: Any) -> Instance:
        ports = [(direction.value[0], name, value) for name, (value, direction) in ports_of(self).items()]
        return Instance(self._module, ("i", "clk", ClockSignal()), ("i", "rst", ResetSignal()), *ports)
