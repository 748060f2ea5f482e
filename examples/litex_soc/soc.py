"""A VexRiscv with ROM, RAM, a UART and a timer, in LiteX's simulator or on a ULX3S."""

import json
import os
import shlex
import shutil
from pathlib import Path
from typing import Any

from litex.build.generic_platform import Pins, Subsignal
from litex.build.sim import SimPlatform
from litex.build.sim.config import SimConfig
from litex.gen import LiteXModule
from litex.soc.cores.clock import ECP5PLL
from litex.soc.integration.soc_core import SoCCore
from litex_boards.platforms import radiona_ulx3s
from migen import ClockDomain, Finish, If, Mux, Signal
from migen.genlib.cdc import MultiReg

from neural_cortex.golden.errors import RunError
from neural_cortex.hdl.boards.tools import run_fpga_tool
from neural_cortex.hdl.programs import ToolError, run_tool

DEVICES = {"ulx3s-25f": "LFE5U-25F", "ulx3s-45f": "LFE5U-45F", "ulx3s-85f": "LFE5U-85F"}
_ROM_SPACE = 1 << 24
"""The addresses kept for the ROM, which is then cut down to its contents."""
_LONGEST_SILENCE = 1 << 28
"""Firmware that prints nothing for this many clocks has hung, and its simulation ends."""
_QUICK_BUILD = r"MODULES=clocker\ serial2console VM_PARALLEL_BUILDS=0 OPT_FAST=-Og\ -g0"
"""Leaves out LiteX's Ethernet and other models, and compiles the SoC as one lightly optimised file."""
_SERIAL = [
    Subsignal(f"{stream}_{signal}", Pins(width))
    for stream in ("source", "sink")
    for signal, width in (("valid", 1), ("ready", 1), ("data", 8))
]


class Clocking(LiteXModule):
    """The reset is synchronous and leaves the clock running, so the core keeps what it has learned."""

    def __init__(self, hold: Any = 0) -> None:
        self.rst = Signal(name="requested")  # LiteX joins this to the reset that firmware can ask for.
        self.cd_sys = ClockDomain("sys")
        self.cd_por = ClockDomain("por", reset_less=True)
        held, in_reset = Signal(reset=1, name="held"), Signal(reset=1, name="in_reset")
        self.specials += MultiReg(hold, held, "por", reset=1)
        self.sync.por += in_reset.eq(held | self.rst)
        self.comb += [self.cd_sys.clk.eq(self.cd_por.clk), self.cd_sys.rst.eq(in_reset)]


class ExampleSoC(SoCCore):
    def __init__(self, platform: Any, clocking: Clocking, hertz: int, ram_bytes: int, uart: str) -> None:
        self.crg = clocking
        super().__init__(
            platform,
            hertz,
            cpu_type="vexriscv",
            cpu_variant="minimal",
            integrated_rom_size=_ROM_SPACE,
            integrated_sram_size=ram_bytes,
            uart_name=uart,
            timer_uptime=True,
        )


class SimulatedSoC(ExampleSoC):
    def __init__(self, hertz: int, ram_bytes: int) -> None:
        platform = SimPlatform("SIM", [("sys_clk", 0, Pins(1)), ("serial", 0, *_SERIAL)])
        super().__init__(platform, Clocking(), hertz, ram_bytes, uart="sim")
        self.comb += self.crg.cd_por.clk.eq(platform.request("sys_clk"))
        platform.add_debug(self)  # Firmware ends the simulation by a write to `sim_finish`.
        silence = Signal(max=_LONGEST_SILENCE + 1, name="silence")
        self.sync += [
            silence.eq(Mux(self.uart.source.valid, 0, silence + 1)),
            If(silence == _LONGEST_SILENCE, Finish()),
        ]

    def simulate(self, folder: Path) -> str:
        """Build and run the simulator, and return what the firmware printed."""
        config = SimConfig()
        config.add_clocker("sys_clk", freq_hz=int(1e6))
        config.add_module("serial2console", "serial")
        self.build(build_dir=str(folder), sim_config=config, opt_level="O0", jobs=os.cpu_count(), run=False)
        environment = {**os.environ, "MAKEFLAGS": _QUICK_BUILD}
        try:
            run_tool(["bash", "-e", "build_sim.sh"], folder, log="build.log", environment=environment)
        except ToolError:
            raise RunError(f"LiteX's simulator did not build; see {folder / 'build.log'}") from None
        return run_tool([folder / "obj_dir" / "Vsim"], folder, log="console.log")


class ULX3SSoC(ExampleSoC):
    def __init__(self, board: str, hertz: int, ram_bytes: int) -> None:
        platform, pll = radiona_ulx3s.Platform(DEVICES[board]), ECP5PLL()
        super().__init__(
            platform, Clocking(~pll.locked | platform.request("rst")), hertz, ram_bytes, "serial"
        )
        self.pll = pll
        pll.register_clkin(platform.request("clk25"), 25e6)
        pll.create_clkout(self.crg.cd_por, hertz, with_reset=False)
        self.comb += platform.request("wifi_gpio0").eq(1)  # This keeps the ESP32 from resetting the FPGA.

    def route(self, folder: Path) -> dict[str, Any]:
        """Run LiteX's build script with the tools of the `fpga` extra, and return nextpnr's report."""
        self.build(build_dir=str(folder), build_name="soc", run=False)
        # Those tools cannot open every absolute path, so the sources are read from this folder.
        script = (folder / "soc.ys").read_text()
        for source in (Path(path) for path, *_ in self.platform.sources):
            if source.parent != folder:
                shutil.copy(source, folder)
            script = script.replace(str(source), source.name)
        (folder / "soc.ys").write_text(script)
        lines = (folder / "build_soc.sh").read_text().partition("set -e\n")[2].splitlines()
        for tool, *arguments in map(shlex.split, lines):
            report = ["--report", "report.json"] if tool.startswith("nextpnr") else []
            run_fpga_tool(
                tool, arguments + report, folder, f"{tool}.log", "soc.rpt" if tool == "yosys" else ""
            )
        return dict(json.loads((folder / "report.json").read_text()))
