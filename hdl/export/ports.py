"""A delivered top module's ports, in reading order and with their meanings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..amaranth_internals.fragments import ports_of
from ..core import Core


class Port(NamedTuple):
    name: str
    direction: str
    width: int
    meaning: str

    @property
    def range(self) -> str:
        return f"[{self.width - 1}:0] " if self.width > 1 else ""


def port_meaning(name: str, meanings: Mapping[str, str]) -> str:
    """The description of the port or of its interface, or an empty string if there is none."""
    prefixes = (key for key in meanings if key.endswith("_") and name.startswith(key))
    return meanings.get(name) or meanings.get(next(prefixes, ""), "")


def list_ports(top: Any, meanings: Mapping[str, str]) -> list[Port]:
    # Amaranth adds `clk` and `rst` to a bare core, whose signature has no clock.
    ports = dict.fromkeys(("clk", "rst") if isinstance(top, Core) else (), ("input", 1))
    ports |= {name: (direction.value, len(value)) for name, (value, direction) in ports_of(top).items()}
    return [Port(name, *shape, port_meaning(name, meanings)) for name, shape in ports.items()]
