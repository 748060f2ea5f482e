"""Reaching into an elaborated core: its submodules, their probes, states and memories."""

from collections.abc import Iterator
from typing import Any, Self

from amaranth import Const, Fragment, Shape, Signal
from amaranth.hdl import MemoryInstance
from amaranth.utils import ceil_log2

from neural_cortex.hdl.lib.probes import Probed


class Part:
    """A module of an elaborated design.

    `part["engine.lane0"]` is a submodule, and `ports` its component. Asking for a submodule, a probe or a
    state that does not exist raises an error, so a rename in the RTL cannot go unnoticed.
    """

    def __init__(self, fragment: Any, path: str = "") -> None:
        self.fragment, self.path = fragment, path
        self.ports = fragment.origins[0]

    @classmethod
    def of(cls, component: Any, platform: Any) -> Self:
        return cls(Fragment.get(component, platform))

    def __getitem__(self, path: str) -> "Part":
        name, _, rest = path.partition(".")
        child = Part(self.fragment.find_subfragment(name), f"{self.path}.{name}".lstrip("."))
        return child[rest] if rest else child

    def __iter__(self) -> Iterator["Part"]:
        """This module and all those inside it."""
        yield self
        for fragment, name, _ in self.fragment.subfragments:
            if not isinstance(fragment, MemoryInstance):
                yield from self[name]

    def all(self, kind: type) -> list["Part"]:
        return [part for part in self if isinstance(part.ports, kind)]

    def rams(self, *roles: str) -> list["Part"]:
        """The RAMs that this module and those inside it list under any of these probes."""
        probed = [vars(part.probes) for part in self.all(Probed)]
        listed = [ram for probes in probed for role in roles for ram in probes.get(role, ())]
        return [part for part in self if part.ports in listed]

    @property
    def probes(self) -> Any:
        return self.ports.probes

    @property
    def states(self) -> dict[str, Any]:
        """For each state of this module's state machine, whether it is in it."""
        machine = next(iter(self.fragment.generated.values()), None)
        return {name: machine.ongoing(name) for name in machine.encoding} if machine else {}

    @property
    def _memory(self) -> Any:
        (memory,) = (child for child, *_ in self.fragment.subfragments if isinstance(child, MemoryInstance))
        return memory

    def word(self, address: Any) -> Any:
        """What this module's one memory holds at `address`, through a port added for the purpose."""
        word = Signal(Shape.cast(self._memory._data.shape).width)
        self._memory.read_port(
            domain="comb", addr=self._fitted(address), data=word, en=Const(1), transparent_for=()
        )
        return word

    def flip(self, address: Any, bits: Any, when: Any) -> None:
        """Invert `bits` of a word of that memory."""
        word = self.word(address)
        self._memory.write_port(
            domain="sync", addr=self._fitted(address), data=(word ^ bits)[: len(word)], en=when
        )

    def _fitted(self, address: Any) -> Any:
        width = ceil_log2(self._memory._data.depth)
        return (address | Const(0, width))[:width]
