"""A count of the names in use, for a bus's registers."""

from typing import Any

from amaranth import Module, Mux, Signal

from .name_writer import Action, NameWriter


def count_names(m: Module, writer: NameWriter, names: int, preloaded: int) -> Any:
    """How many names are in use. It follows the name writer, so it also counts what a reset drains."""
    used = Signal(range(names + 1), init=preloaded, name="names_in_use")
    with m.If(writer.start & (writer.action == Action.WIPE)):
        m.d.sync += used.eq(0)
    with m.Elif(writer.start & (writer.action != Action.CHECK)):
        m.d.sync += used.eq(used + Mux(writer.action == Action.TAKE, 1, -1))
    return used
