"""The rules for an exported core's name."""

import re

from neural_cortex.golden.errors import InputError

from ..verilog_style import RESERVED
from .buses import Bus
from .memory import MASTER_MEANINGS
from .ports import port_meaning

DEFAULT_NAME = "neural_cortex"
LONGEST_NAME = 64


def check_name(name: str, bus: Bus) -> None:
    """The name goes into Verilog, C and file names, so it must be a plain identifier in all three."""
    if not re.fullmatch(rf"[A-Za-z_][A-Za-z0-9_]{{0,{LONGEST_NAME - 1}}}", name):
        raise InputError(
            f"the name {name!r} must be 1 to {LONGEST_NAME} ASCII letters, digits and underscores, "
            "and not begin with a digit"
        )
    if name in RESERVED:
        raise InputError(f"the name {name!r} is a reserved word in Verilog or SystemVerilog")
    if name == "TOP":
        raise InputError("the name 'TOP' is kept by Verilator for its own top level")
    if port_meaning(name, {**bus.meanings, **MASTER_MEANINGS}):
        raise InputError(f"the name {name!r} is kept for a port")
