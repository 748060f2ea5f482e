"""From a design with the pins `oscillator`, `rx` and `tx` to a netlist, a routed design and a bitstream."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from neural_cortex.golden.errors import InputError

from ..devices.board import Board
from ..devices.chips import Family, Resources
from ..devices.ram_forms import DevicePlatform
from ..netlist import to_rtlil
from .floorplan import pin_strips
from .gowin_timing import write_timed_netlist
from .report import Report, read_report, read_resources
from .tools import run_fpga_tool

TOP = "top"
NETLIST = "synthesised.json"
NEXTPNR_LOG = "nextpnr.log"
_YOSYS_LOG = "synthesis.log"
_TIMED_NETLIST = "timed.json"
_ROUTED = "routed.json"
_SYNTH_ICE40 = f"synth_ice40 -top {TOP} -nobram -device u"
_SYNTH_ECP5 = f"synth_ecp5 -top {TOP} -nobram"
# An ECP5 tile has one reset for all its flip-flops. Among long pipelines that have none, nextpnr finds a
# tile for one with a reset only far away. So a classifier block gets its resets through LUTs.
_ECP5_WITH_RESETS_IN_LOGIC = (
    f"{_SYNTH_ECP5} -run :map_ffs",
    "dffunmap -srst-only",
    f"{_SYNTH_ECP5} -run map_ffs:check",
)
_ICE40_FLIP_FLOPS = ("$_DFF_?_", "$_DFFE_?P_", "$_SDFF_?P?_", "$_SDFFCE_?P?P_")


class Toolchain(NamedTuple):
    synthesis: tuple[str, ...]
    pin_file: str
    pin_line: str
    nextpnr: str
    pin_options: tuple[str, ...]
    output_options: tuple[str, ...]
    packer: str
    packer_options: tuple[str, ...]
    bitstream: str


# With -nobram, only the memories that `tiling` puts in block RAM go there. Synthesis stops before `check`,
# whose renaming would hide the design's own signal names. Multipliers stay in LUTs on iCE40 and Gowin,
# because nextpnr does not time paths through their DSP blocks.
TOOLCHAINS: dict[Family, Toolchain] = {
    "ice40": Toolchain(
        synthesis=(
            f"{_SYNTH_ICE40} -run :map_ram",
            # Yosys 0.71 loses initial bits next to undefined ones, in a block that is not used to its width.
            "memory_libmap -lib +/ice40/brams.txt -no-auto-block",
            "setundef -zero -params t:$__ICE40_RAM4K_",
            f"{_SYNTH_ICE40} -run map_ram:map_ffs",
            # Eight cells share an enable and a reset, so rarely used ones make a full design unplaceable.
            f"dfflegalize {' '.join(f'-cell {cell} 0' for cell in _ICE40_FLIP_FLOPS)} -mince 16 -minsrst 16",
            f"{_SYNTH_ICE40} -run map_ffs:check",
        ),
        pin_file="pins.pcf",
        pin_line="set_io {port} {site}",
        nextpnr="nextpnr-ice40",
        pin_options=("--pcf", "pins.pcf"),
        output_options=("--asc", "routed.asc"),
        packer="icepack",
        packer_options=("routed.asc", "neural_cortex.bin"),
        bitstream="neural_cortex.bin",
    ),
    "ecp5": Toolchain(
        synthesis=(f"{_SYNTH_ECP5} -run :check",),
        pin_file="pins.lpf",
        pin_line='LOCATE COMP "{port}" SITE "{site}";\n'
        'IOBUF PORT "{port}" IO_TYPE={standard} PULLMODE={pull}{slew};',
        nextpnr="nextpnr-ecp5",
        pin_options=("--lpf", "pins.lpf"),
        output_options=("--textcfg", "routed.config"),
        packer="ecppack",
        packer_options=("--compress", "routed.config", "neural_cortex.bit"),
        bitstream="neural_cortex.bit",
    ),
    "gowin": Toolchain(
        synthesis=(f"synth_gowin -top {TOP} -nobram -nowidelut -nodsp{{options}} -run :check",),
        pin_file="pins.cst",
        pin_line='IO_LOC "{port}" {site};\nIO_PORT "{port}" IO_TYPE={standard} PULL_MODE={pull};',
        nextpnr="nextpnr-himbaechel-gowin",
        pin_options=("--vopt", "cst=pins.cst"),
        output_options=(),
        packer="gowin_pack",
        packer_options=("-o", "neural_cortex.fs", _ROUTED),
        bitstream="neural_cortex.fs",
    ),
}


def buildable(board: Board) -> Board:
    if not board.has_link:
        raise InputError(
            f"there is no build for {board.name}, because the packaged tools do not place and route for "
            "Artix-7. Write the core with `neural-cortex verilog CONFIG -o DIR`, with a --bus of your "
            "choice, and add it to a Vivado project"
        )
    return board


def synthesise(
    design: Any, board: Board, directory: Path, *, reserved_blocks: int = 0, afterwards: Sequence[str] = ()
) -> None:
    """Write `NETLIST` into `directory`, then run any further Yosys commands."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "design.il").write_text(
        to_rtlil(design, TOP, DevicePlatform(board, design, reserved_blocks))
    )
    options = " -nolutram" * (not board.chip.has_lut_ram) + " -family gw5a" * board.chip.is_gw5a
    in_logic = board.family == "ecp5" and getattr(design, "resets_in_logic", False)
    synthesis = _ECP5_WITH_RESETS_IN_LOGIC if in_logic else TOOLCHAINS[board.family].synthesis
    script = [
        "read_rtlil design.il",
        *(line.format(options=options) for line in synthesis),
        "stat",
        "blackbox =A:whitebox",
        f"write_json {NETLIST}",
        *afterwards,
    ]
    (directory / "synthesis.ys").write_text("\n".join(script) + "\n")
    # YoWASP's Yosys prints nothing once ABC has run, but still writes its own log.
    run_fpga_tool("yosys", ["-q", "-l", _YOSYS_LOG, "-s", "synthesis.ys"], directory, "yosys.log", _YOSYS_LOG)


def _run_nextpnr(board: Board, directory: Path, netlist: str, options: Sequence[str]) -> None:
    toolchain = TOOLCHAINS[board.family]
    pins = (
        toolchain.pin_line.format(
            **pin._asdict(), pull="NONE" if pin.standard == "LVDS" else "UP", slew=" SLEWRATE=FAST" * pin.fast
        )
        # nextpnr passes over the SDRAM's pins if the design has no ports for them.
        for pin in (*board.pins, *(board.sdram.pins if board.sdram else ()))
    )
    (directory / toolchain.pin_file).write_text("\n".join(pins) + "\n")
    arguments = [*board.nextpnr_device, *toolchain.pin_options, "--json", netlist, *options]
    run_fpga_tool(toolchain.nextpnr, arguments, directory, NEXTPNR_LOG)


def count_resources(board: Board, directory: Path) -> Resources:
    """Count the resources of the netlist from `synthesise`, by packing it without placement."""
    _run_nextpnr(board, directory, NETLIST, ["--pack-only"])
    return read_resources(board.family, directory / NEXTPNR_LOG)


def route(board: Board, directory: Path, clock_mhz: float, seed: int, options: Sequence[str] = ()) -> Report:
    """Place and route the netlist from `synthesise`. A missed clock shows only in the report."""
    pin_strips(board, directory / NETLIST, TOP)
    netlist, buffers = NETLIST, 0
    if board.family == "gowin":
        netlist = _TIMED_NETLIST
        buffers = write_timed_netlist(directory / NETLIST, directory / netlist, TOP)
    arguments = [
        *TOOLCHAINS[board.family].output_options,
        *("--write", _ROUTED, "--report", "nextpnr.json"),
        *("--freq", str(clock_mhz), "--seed", str(seed), "--timing-allow-fail"),
    ]
    _run_nextpnr(board, directory, netlist, [*arguments, *options])
    report = read_report(
        board, clock_mhz, *(directory / name for name in (NEXTPNR_LOG, "nextpnr.json", _ROUTED))
    )
    return replace(report, resources=report.resources._replace(luts=report.resources.luts - buffers))


def pack(board: Board, directory: Path) -> str:
    """Turn the output of `route` into a bitstream, and return its file name."""
    toolchain = TOOLCHAINS[board.family]
    run_fpga_tool(toolchain.packer, [*board.packer_device, *toolchain.packer_options], directory, "pack.log")
    return toolchain.bitstream
