"""A delivered top module's ports, in reading order and with their meanings."""

from typing import Any, NamedTuple

from ..amaranth_internals.fragments import ports_of
from .buses import Bus


class Port(NamedTuple):
    name: str
    direction: str
    width: int
    meaning: str

    @property
    def range(self) -> str:
        return f"[{self.width - 1}:0] " if self.width > 1 else ""


def port_meaning(name: str, bus: Bus) -> str:
    """The port's description, or an empty string if the bus has no such port."""
    return bus.meanings.get(name) or bus.meanings.get(f"{name.rpartition('_')[0]}_", "")


def list_ports(top: Any, bus: Bus) -> list[Port]:
    # Amaranth adds `clk` and `rst` to a top module whose signature has no clock.
    ports = {name: ("input", 1) for name in ("clk", "rst") if name in bus.nets}
    ports |= {name: (direction.value, len(value)) for name, (value, direction) in ports_of(top).items()}
    return [Port(name, *shape, port_meaning(name, bus)) for name, shape in ports.items()]
