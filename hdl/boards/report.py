"""What nextpnr measured, in the design's own names."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..devices.board import Board
from ..devices.chips import RESOURCE_NAMES, Family, Resources

_SITES: dict[Family, dict[str, tuple[str, int]]] = {
    "ice40": {
        "ICESTORM_LC": ("luts", 1),
        "ICESTORM_RAM": ("block_rams", 1),
        "ICESTORM_SPRAM": ("sprams", 1),
        "ICESTORM_DSP": ("dsps", 1),
    },
    "ecp5": {
        "TRELLIS_COMB": ("luts", 1),
        "TRELLIS_RAMW": ("luts", 2),
        "TRELLIS_FF": ("flip_flops", 1),
        "DP16KD": ("block_rams", 1),
        "MULT18X18D": ("dsps", 1),
    },
    "gowin": {
        "LUT4": ("luts", 1),
        "ALU": ("luts", 1),
        "RAM16SDP4": ("luts", 4),
        "DFF": ("flip_flops", 1),
        "BSRAM": ("block_rams", 1),
        "MULT18X18": ("dsps", 1),
    },
}
"""For each of nextpnr's site types, the resource that it uses and how much of it."""
_UTILISATION = re.compile(r"^Info:\s+(\w+):\s+(\d+)/\s*\d+\s+\d+%", re.MULTILINE)
_ICE40_FLIP_FLOPS = re.compile(r"(\d+) LCs used as (?:LUT4 and DFF|DFF only)")
_GOWIN_FLIP_FLOP = re.compile(r"(.*)_DFF[A-Z]*_Q(?:_\d+)?")
_GENERATED = re.compile(r"^\$|_(LUT\d|MUX2|DFF|ALU|RAM16|S?DP(X9)?B)")
"""The names that Yosys generates; for Gowin they start with a neighbour's name."""


class Step(NamedTuple):
    arrival_ns: float
    signal: str


@dataclass(frozen=True)
class Report:
    board: Board
    clock_mhz: float
    fmax_mhz: float
    resources: Resources
    critical_path: tuple[Step, ...]
    bitstream: str | None = None
    baud: int | None = None
    preloaded: bool = False

    @property
    def met(self) -> bool:
        return self.fmax_mhz >= self.clock_mhz

    def to_json(self) -> dict[str, Any]:
        return {
            "board": self.board.name,
            "bitstream": self.bitstream,
            "fmax_mhz": self.fmax_mhz,
            "clock_mhz": round(self.clock_mhz, 2),
            "baud": self.baud,
            "preloaded": self.preloaded,
            **self.resources._asdict(),
            "critical_path": [step._asdict() for step in self.critical_path],
        }

    def __str__(self) -> str:
        verdict = "meets" if self.met else "misses"
        lines = [
            f"{self.board.name}: routed at {self.fmax_mhz:.1f} MHz, which {verdict} {self.clock_mhz:g} MHz"
        ]
        for name, used, available in zip(
            RESOURCE_NAMES.values(), self.resources, self.board.capacity, strict=True
        ):
            if available:
                lines.append(f"  {name:<11}{used:>7,} of {available:,}")
        lines.append("critical path:")
        lines += [f"  {step.arrival_ns:6.2f} ns  {step.signal}" for step in self.critical_path]
        return "\n".join(lines)


def read_resources(family: Family, log: Path) -> Resources:
    """Read the resource counts from nextpnr's log, which has them as soon as the design is packed."""
    text = log.read_text(errors="replace")
    used = Counter(flip_flops=sum(map(int, _ICE40_FLIP_FLOPS.findall(text))))
    for site, count in dict(_UTILISATION.findall(text)).items():
        if site in _SITES[family]:
            resource, each = _SITES[family][site]
            used[resource] += each * int(count)
    return Resources(**used)


def read_report(board: Board, clock_mhz: float, log: Path, measurements: Path, routed: Path) -> Report:
    """Read a report from nextpnr's log and the files of its `--report` and `--write` options."""
    measured = json.loads(measurements.read_text())
    (netlist,) = json.loads(routed.read_text())["modules"].values()
    used = read_resources(board.family, log)
    clock, timing = min(measured["fmax"].items(), key=lambda item: item[1]["achieved"])
    (path,) = (
        path["path"]
        for path in measured["critical_paths"]
        if path["from"] == path["to"] == f"posedge {clock}"
    )
    return Report(board, clock_mhz, round(timing["achieved"], 2), used, _steps(path, netlist))


def _readable(net: str) -> str:
    return "(logic)" if _GENERATED.search(net) else net.partition("$")[0]


def _driven(net: str, cell: str) -> str:
    """A net's name. Gowin's flow renames some registers' nets, but their flip-flops keep the name."""
    flip_flop = _GOWIN_FLIP_FLOP.fullmatch(cell)
    return _readable(flip_flop[1] if flip_flop and _GENERATED.search(net) else net)


def _steps(path: list[Mapping[str, Any]], netlist: Mapping[str, Any]) -> tuple[Step, ...]:
    """One step for each net, then the register or memory where the path ends."""
    steps, arrival = [], 0.0
    for hop in path:
        arrival += hop["delay"]
        if hop["type"] == "routing":
            steps.append(Step(round(arrival, 2), _driven(hop["net"], hop["from"]["cell"])))
    end = path[-1]["to"]
    connections = netlist["cells"][end["cell"]]["connections"]
    output = connections.get("Q") or connections.get("O")
    name = next((name for name, net in netlist["netnames"].items() if net["bits"] == output), end["cell"])
    steps.append(Step(round(arrival, 2), f"{_driven(name, end['cell'])} (pin {end['port']})"))
    # A carry chain is many nets in a row with no name of their own.
    return tuple(
        step
        for step, following in zip(steps, [*steps[1:], None], strict=True)
        if following is None or following.signal != step.signal
    )
