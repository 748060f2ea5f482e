"""Finding the core in a user's Verilog file, and a module that gives it the ports that back ends drive."""

import re
from pathlib import Path

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError
from neural_cortex.hdl.export.buses import BUSES, Bus
from neural_cortex.hdl.export.memory import check_exportable, master_ports
from neural_cortex.hdl.export.ports import Port
from neural_cortex.hdl.memory.port import ExternalMemory

ADAPTER = "simulated__file"

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_MODULE_START = re.compile(r"\bmodule\s+(\\\S+|[\w$]+)")
_INSTANCE = re.compile(r"(?<!\S)(\\\S+|[\w$]+)\s+(?:#|\\\S+\s+|[\w$]+\s*)\(")


def adapter(path: Path, text: str, config: Config, memory: ExternalMemory | None = None) -> str:
    """Module `ADAPTER` around the core in `text`, which may have any bus that has streams.

    With `memory` it has the core's AXI4 master too.
    """
    name, body, bus = _top_module(path, text)
    streams = bus.streams
    assert streams
    command, result = config.command_layout, config.result_layout
    nets = {
        **streams.nets,
        streams.port("command_payload"): "command_word",
        streams.port("result_payload"): "result_word",
    }
    payload = "result_word"
    if streams.result_last:  # so that a wrong copy of the `last` bit shows as a wrong result
        nets[streams.result_last], payload = "result_last", "{result_word >> 1, result_last}"
    _check_width(path, body, streams.port("command_payload"), bus.word_bits(command))
    _check_width(path, body, streams.port("result_payload"), bus.word_bits(result))
    master = _master_ports(path, body, memory) if memory else []
    nets |= {port.name: port.name for port in master}
    return "\n".join(
        [
            f"module {ADAPTER}(input wire clk, input wire rst,",
            *(f"{port.direction} wire {port.range}{port.name}," for port in master),
            f"input wire [{command.width - 1}:0] command_payload,",
            "input wire command_valid, output wire command_ready,",
            f"output wire [{result.width - 1}:0] result_payload,",
            "output wire result_valid, input wire result_ready);",
            f"wire [{bus.word_bits(command) - 1}:0] command_word = command_payload;",
            f"wire [{bus.word_bits(result) - 1}:0] result_word;",
            "wire command_last = command_payload[0];",
            "wire result_last;",
            f"assign result_payload = {payload};",
            f"{name} core({', '.join(f'.{port}({net})' for port, net in nets.items())});",
            "endmodule\n",
        ]
    )


def _master_ports(path: Path, body: str, memory: ExternalMemory) -> list[Port]:
    check_exportable(memory.kind)
    ports = master_ports(memory)
    for port in ports:
        if not re.search(rf"\b{port.name}\b", body):
            raise InputError(f"{path} is for another configuration: it has no port {port.name}")
        _check_width(path, body, port.name, port.width)
    return ports


def _top_module(path: Path, text: str) -> tuple[str, str, Bus]:
    """The name, body and bus of the one module that has a core's ports and is part of no other."""
    _, *pieces = _MODULE_START.split(_COMMENT.sub(" ", text))
    modules = dict(zip(pieces[::2], pieces[1::2], strict=True))
    for name, body in modules.items():
        if not re.search(r"\bendmodule\b", body):
            raise InputError(f"{path}: module {name} has no `endmodule`; is the file cut short?")
    used = {name for body in modules.values() for name in _INSTANCE.findall(body)}
    tops = {
        name: bus
        for name, body in modules.items()
        for bus in BUSES.values()
        if bus.streams
        and name not in used
        and re.search(rf"\b{bus.streams.port('command_valid')}\b", body.partition(";")[0])
    }
    if len(tops) != 1:
        found = f"it has several: {', '.join(tops)}" if tops else "no module has a core's ports for streams"
        buses = " or ".join(key for key, bus in BUSES.items() if bus.streams)
        raise InputError(
            f"{path} must hold one core, as `verilog` writes it for the bus {buses}, but {found}"
        )
    name, bus = tops.popitem()
    return name, modules[name], bus


def _check_width(path: Path, body: str, port: str, width: int) -> None:
    declared = re.search(rf"\b(?:in|out)put\s+(?:wire|reg|logic)?\s*\[\s*(\d+)\s*:\s*0\s*\]\s*{port}\b", body)
    if declared and (found := int(declared[1]) + 1) != width:
        raise InputError(f"{path} is for another configuration: its {port} has {found} bits, not {width}")
