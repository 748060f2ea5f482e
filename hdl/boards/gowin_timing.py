"""A Gowin netlist in the only cells that nextpnr times.

nextpnr 0.11 has delays for `LUT4` but not for the narrower LUTs, nor for the LUT that it puts in front of an
unpaired flip-flop after placement. It leaves every path through those out of the clock rate that it reports.
"""

import json
from itertools import count
from pathlib import Path
from typing import Any

_NARROW_LUTS = ("LUT1", "LUT2", "LUT3")
_PASS_I3 = "1" * 8 + "0" * 8


def write_timed_netlist(source: Path, target: Path, top: str) -> int:
    """Rewrite a netlist that Yosys wrote as JSON, and return the number of LUTs added.

    Each is a buffer before an unpaired flip-flop, as nextpnr would add, so reports do not count it as logic.
    """
    design = json.loads(source.read_bytes())
    module = design["modules"][top]
    cells = module["cells"]
    for cell in cells.values():
        if cell["type"] in _NARROW_LUTS:
            table = cell["parameters"]["INIT"]
            cell["type"], cell["parameters"]["INIT"] = "LUT4", table * (16 // len(table))

    unpaired = {cell["connections"]["F"][0] for cell in cells.values() if cell["type"] == "LUT4"}
    buses = (bus for cell in cells.values() for bus in cell["connections"].values())
    named = (net["bits"] for net in module["netnames"].values())
    new_nets = count(1 + max(net for bus in (*buses, *named) for net in bus if isinstance(net, int)))
    buffers = {}
    for name, cell in cells.items():
        if cell["type"].startswith("DFF"):
            (data,) = cell["connections"]["D"]
            if data in unpaired:
                unpaired.remove(data)
            else:
                cell["connections"]["D"] = [next(new_nets)]
                buffers[f"{name}_LUT4"] = _buffer(data, *cell["connections"]["D"])
    cells.update(buffers)
    target.write_text(json.dumps(design), encoding="utf-8")
    return len(buffers)


def _buffer(source: int | str, target: int) -> dict[str, Any]:
    return {
        "type": "LUT4",
        "parameters": {"INIT": _PASS_I3},
        "attributes": {},
        "port_directions": {"I3": "input", "F": "output"},
        "connections": {"I3": [source], "F": [target]},
    }
