"""From a configuration to a bitstream, and from a bitstream to a board."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.link.frames import BAUD
from neural_cortex.golden.state import State

from ..classifier.core import make_classifier
from ..designs import make_core
from ..devices.catalog import BoardLike, board_named
from ..devices.pll import SLOWEST_MHZ, Pll, choose_pll
from ..devices.sdram import check_memory
from ..devices.top import BoardTop
from ..estimate.clock import first_clock_mhz
from ..estimate.encoder import board_beside
from ..estimate.resources import as_loaded, can_preload, check_fit, shortage
from .flow import NEXTPNR_LOG, TOOLCHAINS, buildable, count_resources, pack, route, synthesise
from .harness import Harness
from .report import Report
from .tools import require_tool

REPORT = "report.json"
WORK = "work"
ATTEMPTS = 3
MARGIN = 0.92
"""A retry aims at this fraction of the last attempt's clock rate, because its placement will differ."""
SLOWEST_BAUD = 9_600
BAUD_TOLERANCE = 0.02
_LOADER_FAILURE = re.compile(r"(fail(ed)?|error)\b", re.IGNORECASE)


def build(
    config: Config,
    board: BoardLike,
    directory: str | PathLike[str],
    *,
    contents: Contents | None = None,
    clock_mhz: float | None = None,
    baud: int = BAUD,
    seed: int = 1,
    notice: Callable[[str], object] = lambda text: None,
) -> Report:
    """Write a bitstream and `report.json` into `directory`, or raise `RunError`.

    The clock is the fastest that the PLL makes up to `clock_mhz`, and missing it is an error. Without
    `clock_mhz`, a design that misses the usual rate is built again for a rate that it meets. The report's
    `preloaded` says whether the bitstream holds `contents`: it cannot fill SDRAM or the iCE40's SPRAM.
    """
    board, directory = buildable(board_named(board)), Path(directory)
    check_baud(baud)
    _check_seed(seed)
    check_memory(config, board, clock_mhz)
    asked = None if clock_mhz is None else choose_pll(board, clock_mhz)
    if contents is not None:
        config = as_loaded(config)  # This holds even if the host must load the contents over the link.
    check_fit(config, board)
    toolchain = TOOLCHAINS[board.family]
    for tool in ("yosys", toolchain.nextpnr, toolchain.packer):
        require_tool(tool)
    if contents is not None and not can_preload(config, board, contents):
        contents = None

    work = directory / WORK
    work.mkdir(parents=True, exist_ok=True)
    for stale in (REPORT, toolchain.bitstream):  # A failed build must not leave an older one's files.
        (directory / stale).unlink(missing_ok=True)

    def attempt(pll: Pll) -> Report:
        notice(f"synthesising for {board.name} at {pll.mhz:g} MHz")
        synthesise(
            BoardTop(make_core(config, contents), board, pll, baud=baud, contents=contents), board, work
        )
        if error := shortage(config, board, count_resources(board, work), estimated=False):
            raise error
        notice(f"placing and routing, which can take minutes; the log is {work / NEXTPNR_LOG}")
        return route(board, work, pll.mhz, seed)

    report = attempt(asked or choose_pll(board, first_clock_mhz(config, board)))
    for _ in range(ATTEMPTS - 1):
        if report.met or asked or MARGIN * report.fmax_mhz < SLOWEST_MHZ + 1:
            break
        notice(f"the design reached {report.fmax_mhz:.1f} MHz, so it is built again for a slower clock")
        report = attempt(choose_pll(board, MARGIN * report.fmax_mhz))

    report = replace(report, baud=baud, preloaded=contents is not None)
    if report.met:
        report = replace(report, bitstream=pack(board, work))
        (work / toolchain.bitstream).replace(directory / toolchain.bitstream)
    _write_report(report, directory)
    if not report.met:
        raise RunError(
            f"the clock was missed, so there is no bitstream; try a slower clock or another seed\n{report}"
        )
    return report


def route_block(
    state: State,
    board: BoardLike,
    directory: str | PathLike[str],
    *,
    clock_mhz: float | None = None,
    seed: int = 1,
    notice: Callable[[str], object] = lambda text: None,
) -> Report:
    """Route a classifier's encoder and trained core together, between registers, and write `report.json`.

    There is no bitstream, because the block's samples come from the design that it goes into.
    Missing `clock_mhz` is an error. Without it, the report says what the block reached.
    """
    board, directory = buildable(board_named(board)), Path(directory)
    _check_seed(seed)
    block = make_classifier(state)
    config = as_loaded(block.config.index)
    mhz = first_clock_mhz(config, board) if clock_mhz is None else choose_pll(board, clock_mhz).mhz
    check_fit(config, board_beside(block.config.encoder, board))
    for tool in ("yosys", TOOLCHAINS[board.family].nextpnr):
        require_tool(tool)
    work = directory / WORK
    (directory / REPORT).unlink(missing_ok=True)
    notice(f"synthesising the classifier block for {board.name} at {mhz:g} MHz")
    synthesise(Harness(block), board, work)
    if error := shortage(config, board, count_resources(board, work), estimated=False):
        raise error
    notice(f"placing and routing, which can take minutes; the log is {work / NEXTPNR_LOG}")
    report = replace(route(board, work, mhz, seed), preloaded=True)
    _write_report(report, directory)
    if clock_mhz is not None and not report.met:
        raise RunError(f"the clock was missed; try a slower clock or another seed\n{report}")
    return report


def _write_report(report: Report, directory: Path) -> None:
    (directory / REPORT).write_text(json.dumps(report.to_json(), indent=2) + "\n", encoding="utf-8")


def _check_seed(seed: int) -> None:
    if not 0 <= seed < 1 << 31:
        raise InputError(f"the seed must be from 0 to {(1 << 31) - 1:,}, not {seed:,}")


def check_baud(baud: int) -> None:
    """Refuse a rate that an FTDI bridge cannot make. It divides 3 MHz by 1, by 1.5, or by eighths from 2."""
    if baud < SLOWEST_BAUD:
        raise InputError(f"the baud rate must be at least {SLOWEST_BAUD:,}, not {baud:,}")
    divisors = (1, 1.5, max(round(8 * 3_000_000 / baud) / 8, 2))
    nearest = min((round(3_000_000 / divisor) for divisor in divisors), key=lambda rate: abs(rate - baud))
    if abs(nearest / baud - 1) > BAUD_TOLERANCE:
        raise InputError(f"a board's USB bridge cannot make {baud:,} baud; the nearest rate is {nearest:,}")


def loader_command(board: BoardLike) -> list[str]:
    """The command that programs a board, up to the bitstream's path."""
    board = buildable(board_named(board))
    if board.loader_name is None:
        raise InputError(
            f"to program {board.name}, its file needs the key 'loader', "
            "with the board's name from `openFPGALoader --list-boards`"
        )
    if loader := shutil.which("openFPGALoader"):
        return [loader, "--board", board.loader_name]
    raise RunError("openFPGALoader is not on PATH; install it with your system's package manager")


def program(board: BoardLike, bitstream: str | PathLike[str]) -> str:
    """Program a board through openFPGALoader, and return that program's output."""
    path = str(Path(bitstream).absolute())
    done = subprocess.run(
        [*loader_command(board), path],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    output = done.stdout.strip()
    # For Gowin and iCE40 devices it prints that it has failed, and still exits with status 0.
    if done.returncode or _LOADER_FAILURE.search(output.replace(path, "")):
        raise RunError(f"openFPGALoader failed; the bitstream is still in {bitstream}\n{output}")
    return output
