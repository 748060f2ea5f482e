"""Finding the core in a user's Verilog file, and a module that gives it the ports that back ends drive."""

import re
from pathlib import Path

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError
from neural_cortex.hdl.axi import tdata_bits

ADAPTER = "simulated__file"

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_MODULE_START = re.compile(r"\bmodule\s+(\\\S+|[\w$]+)")
_INSTANCE = re.compile(r"(?<!\S)(\\\S+|[\w$]+)\s+(?:#|\\\S+\s+|[\w$]+\s*)\(")

_NATIVE = {
    port: port
    for stream in ("command", "result")
    for port in ("clk", "rst", f"{stream}_payload", f"{stream}_valid", f"{stream}_ready")
}
_AXI = {
    "aclk": "clk",
    "aresetn": "~rst",
    "s_axis_tdata": "command_word",
    "s_axis_tlast": "command_payload[0]",
    "s_axis_tvalid": "command_valid",
    "s_axis_tready": "command_ready",
    "m_axis_tdata": "result_word",
    "m_axis_tlast": "result_last",
    "m_axis_tvalid": "result_valid",
    "m_axis_tready": "result_ready",
    **{f"s_axil_{port}": "1'b0" for port in ("awvalid", "wvalid", "bready", "arvalid", "rready")},
}


def adapter(path: Path, text: str, config: Config) -> str:
    """Module `ADAPTER` around the core in `text`, which has either bus."""
    name, body = _top_module(path, text)
    command, result = config.command_layout, config.result_layout
    if "s_axis_tvalid" in body:
        widths = {"s_axis_tdata": tdata_bits(command), "m_axis_tdata": tdata_bits(result)}
        connections = _AXI
        wiring = [
            f"wire [{tdata_bits(command) - 1}:0] command_word = command_payload;",
            f"wire [{tdata_bits(result) - 1}:0] result_word;",
            "wire result_last;",
            "assign result_payload = {result_word >> 1, result_last};",
        ]
    else:
        widths = {"command_payload": command.width, "result_payload": result.width}
        connections, wiring = _NATIVE, []
    for port, width in widths.items():
        _check_width(path, body, port, width)
    return "\n".join(
        [
            f"module {ADAPTER}(input wire clk, input wire rst,",
            f"input wire [{command.width - 1}:0] command_payload,",
            "input wire command_valid, output wire command_ready,",
            f"output wire [{result.width - 1}:0] result_payload,",
            "output wire result_valid, input wire result_ready);",
            *wiring,
            f"{name} core({', '.join(f'.{port}({net})' for port, net in connections.items())});",
            "endmodule\n",
        ]
    )


def _top_module(path: Path, text: str) -> tuple[str, str]:
    """The name and body of the one module that has a core's ports and is part of no other."""
    _, *pieces = _MODULE_START.split(_COMMENT.sub(" ", text))
    modules = dict(zip(pieces[::2], pieces[1::2], strict=True))
    for name, body in modules.items():
        if not re.search(r"\bendmodule\b", body):
            raise InputError(f"{path}: module {name} has no `endmodule`; is the file cut short?")
    used = {name for body in modules.values() for name in _INSTANCE.findall(body)}
    tops = [
        name
        for name, body in modules.items()
        if name not in used and re.search(r"\b(command_valid|s_axis_tvalid)\b", body.partition(";")[0])
    ]
    if len(tops) != 1:
        found = f"it has several: {', '.join(tops)}" if tops else "no module has a core's ports"
        raise InputError(f"{path} must hold one core, as written by `neural-cortex verilog`, but {found}")
    return tops[0], modules[tops[0]]


def _check_width(path: Path, body: str, port: str, width: int) -> None:
    declared = re.search(rf"\b(?:in|out)put\s+(?:wire|reg|logic)?\s*\[\s*(\d+)\s*:\s*0\s*\]\s*{port}\b", body)
    if declared and (found := int(declared[1]) + 1) != width:
        raise InputError(f"{path} is for another configuration: its {port} has {found} bits, not {width}")
