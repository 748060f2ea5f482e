"""An exported core as a peripheral of a LiteX SoC. This module needs the `litex` extra."""

import re
from pathlib import Path
from typing import Any

from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCRegion
from litex.soc.interconnect import wishbone
from migen import ClockSignal, Instance, Record, ResetSignal, Signal

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import File

from .buses.register_map import ADDRESS_BITS


class NeuralCortex(LiteXModule):
    """The file `TOP.v` of `neural-cortex verilog --bus wishbone`, with its `bus` in the domain `sys`.

    `core_domain` names the clock domain of a core that was exported with `--bus-clock`. `ev.irq` is the
    core's interrupt, which its own registers enable.
    """

    def __init__(self, platform: Any, verilog: File, core_domain: str | None = None) -> None:
        path = Path(verilog)
        _check_ports(path, two_clocks=core_domain is not None)
        platform.add_source(str(path))
        self.bus = bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")
        self.ev = Record([("irq", 1)], name=path.stem)
        ack = Signal(name=f"{path.stem}_ack")
        ports = {
            "i_clk": ClockSignal("sys"),
            "i_rst": ResetSignal("sys"),
            **{f"i_wb_{port}": getattr(bus, port) for port in ("cyc", "stb", "we", "sel", "dat_w")},
            "i_wb_adr": bus.adr[: ADDRESS_BITS - 2],
            "o_wb_dat_r": bus.dat_r,
            "o_wb_ack": ack,
            "o_wb_err": bus.err,
            "o_irq": self.ev.irq,
        }
        if core_domain is not None:
            ports |= {"i_core_clk": ClockSignal(core_domain), "i_core_rst": ResetSignal(core_domain)}
        self.specials += Instance(path.stem, **ports)
        # Several of LiteX's CPUs and bridges end a cycle only on `ack`, so an error gets one too.
        self.comb += bus.ack.eq(ack | bus.err)


def add_core(
    soc: Any,
    verilog: File,
    *,
    name: str | None = None,
    origin: int | None = None,
    core_domain: str | None = None,
) -> NeuralCortex:
    """Give the core an uncached region of `soc`'s bus, and an interrupt if the CPU takes any.

    `name` is by default the file's. LiteX's headers then define `NAME_BASE` and `NAME_INTERRUPT`.
    """
    name = name or Path(verilog).stem
    if hasattr(soc, name):
        raise InputError(f"the SoC already has a part called {name!r}; give this core another `name`")
    core = NeuralCortex(soc.platform, verilog, core_domain)
    soc.add_module(name, core)
    soc.bus.add_slave(name, core.bus, SoCRegion(origin=origin, size=1 << ADDRESS_BITS, cached=False))
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    return core


def _check_ports(path: Path, *, two_clocks: bool) -> None:
    """Synthesis would accept an unconnected clock, and report other mistakes only much later."""
    header = re.search(rf"^module {re.escape(path.stem)}\s*\((.*?)\)", path.read_text("utf-8"), re.M | re.S)
    ports = re.findall(r"\w+", header[1]) if header else []
    if "wb_cyc" not in ports:
        raise InputError(f"{path} has no Wishbone module {path.stem}; write it with `verilog --bus wishbone`")
    if "m_axi_aresetn" in ports:
        raise InputError(
            f"{path} has external memory, and this module does not connect its AXI4 master; "
            f"instantiate it yourself, as {path.stem}.md describes"
        )
    if two_clocks != ("core_clk" in ports):
        raise InputError(f"{path}: give `core_domain` if, and only if, it was written with `--bus-clock`")
