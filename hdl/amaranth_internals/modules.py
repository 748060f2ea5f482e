"""Converting a design one module at a time, so that a module's ports are its component's signature.

Amaranth converts a design as a whole. It makes a port of every net that crosses a module's boundary, and
names it after any signal on that net, so two equal lanes come out as two different modules.
"""

import re
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

from amaranth import Fragment, Instance, Module, Signal
from amaranth.back import rtlil
from amaranth.hdl import IOBufferInstance, MemoryInstance
from amaranth.hdl._ast import SignalDict, Switch
from amaranth.hdl._ir import Design, PortDirection, _emit_netlist
from amaranth.hdl._nir import Netlist
from amaranth.lib import wiring

from ..verilog_style import Names, annotated
from .fragments import driven_bits, fragments_in, ports_of

_UNNAMED = "$unnamed"
_TOP = "attribute \\top 1\n"
_DIRECTIONS = {PortDirection.Input: "i", PortDirection.Output: "o"}
Ports = dict[str, tuple[Any, Any]]


class Elaborated:
    """A design that is elaborated once, and can then be written as RTLIL in either form."""

    def __init__(self, design: Any, name: str, platform: Any, ports: Ports) -> None:
        self._design = Fragment.get(design, platform).prepare(ports=ports, hierarchy=(name,))

    def check_loops(self) -> None:
        netlist = Netlist()
        _emit_netlist(netlist, self._design)
        netlist.check_comb_cycles()

    def as_a_whole(self) -> str:
        return str(rtlil.convert_fragment(self._design, emit_src=False)[0])

    def by_module(self, finish: Callable[[str], str], *, waves: bool) -> str:
        """RTLIL with a module for each distinct component. `finish` corrects each before they are compared.

        With `waves`, each state register has a companion that spells its state in ASCII.
        """
        return _Splitter(self._design, finish, waves).text


class _Splitter:
    def __init__(self, design: Any, finish: Callable[[str], str], waves: bool) -> None:
        self._info, self._finish, self._waves = design.fragments, finish, waves
        self._module_names = Names()
        self._modules: dict[tuple[str, str], str] = {}  # each name, by the module's role and text
        self._drivers = SignalDict()
        ports = {name: (signal, direction) for name, signal, direction in design.ports}
        for signal, direction in ports.values():
            if direction == PortDirection.Input:
                self._drivers[signal] = {None}
        for fragment in self._info:
            for signal in _driven_signals(fragment):
                self._drivers.setdefault(signal, set()).add(fragment)
        clocks_first = sorted(ports.items(), key=lambda port: port[0] not in ("clk", "rst"))
        top = self._convert(design.fragment, dict(clocks_first))
        named = [(top, design.hierarchy[0]), *((text, name) for (_, text), name in self._modules.items())]
        self.text = _TOP + "".join(text.replace(_UNNAMED, name) for text, name in named)

    def _module(self, fragment: Any, ports: Ports) -> str:
        """The name of the fragment's module. Instances such as `lane0` and `lane1` share it if they can."""
        top, *path = self._info[fragment].name
        role = "__".join([top, *(re.sub(r"[_$]?\d+$", "", part) for part in path)])
        key = role, self._convert(fragment, ports)
        if key not in self._modules:
            self._modules[key] = self._module_names.new(
                "__".join([top, *path]) if role in self._module_names else role
            )
        return self._modules[key]

    def _ports(self, fragment: Any) -> Ports | None:
        """Clocks and resets, the signature, and any other signal that crosses the fragment's boundary.

        Returns None if the fragment uses a pin or drives only part of a signal, and so cannot be a module.
        """
        info, inside = self._info[fragment], set(fragments_in(fragment))
        crossing = SignalDict(
            (s, s.name) for s in info.used_signals if s in self._info[info.parent].used_signals
        )
        clocks = (
            s for domain in fragment.domains.values() for s in (domain.clk, domain.rst) if s is not None
        )
        wanted = SignalDict((signal, signal.name) for signal in clocks if signal in crossing)
        component = _component(fragment)
        for name, (signal, direction) in ports_of(component).items() if component else ():
            if isinstance(signal, Signal):
                wanted.setdefault(signal, name)
                if direction == PortDirection.Output:
                    self._drivers.setdefault(signal, {fragment})  # an output that is never assigned
        names, ports = Names(), {}
        for signal in filter(len, [*wanted, *(signal for signal in crossing if signal not in wanted)]):
            drivers = self._drivers.get(signal, set())
            if drivers & inside and drivers - inside:
                return None
            direction = PortDirection.Output if drivers & inside else PortDirection.Input
            ports[names.new(wanted.get(signal) or _plain(signal))] = signal, direction
        return None if info.used_io_ports else ports

    def _convert(self, fragment: Any, ports: Ports) -> str:
        alone, preferred = copy(fragment), SignalDict()
        alone.subfragments = []
        for child, _, location in fragment.subfragments:
            name = self._info[child].name[-1]
            if type(child) is Fragment and (child_ports := self._ports(child)) is not None:
                connections = [
                    (_DIRECTIONS[way], port, signal) for port, (signal, way) in child_ports.items()
                ]
                if (component := _component(child)) is not None:
                    members = ports_of(component)
                    preferred.update((s, f"{name}_{port}") for _, port, s in connections if port in members)
                child = Instance(self._module(child, child_ports), *connections)
            alone.subfragments.append((child, name, location))
        alone.statements = dict(fragment.statements)
        machines = [
            (signal, states) for signal in self._info[fragment].used_signals if (states := _states(signal))
        ]
        for signal, states in machines:
            signal.attrs["enum_base_type"] = signal.name.removeprefix("fsm_")
            signal.attrs.update(
                {f"enum_value_{code:0{len(signal)}b}": state for code, state in enumerate(states)}
            )
            if self._waves:
                alone.statements["comb"] = [*alone.statements.get("comb", ()), _spelled(signal, states)]

        design = Design(alone, [(name, *port) for name, port in ports.items()], hierarchy=(_UNNAMED,))
        names, signal_names = Names(ports), design.fragments[alone].signal_names
        for child, name, _ in alone.subfragments:
            design.fragments[child].name = (_UNNAMED, names.new(name))
        port_names = SignalDict((s, name) for name, (s, _) in ports.items() if isinstance(s, Signal))
        for signal in list(signal_names):
            signal_names[signal] = port_names.get(signal) or names.new(
                preferred.get(signal) or _plain(signal)
            )
        text = rtlil.convert_fragment(design, emit_src=False)[0].replace(_TOP, "")
        return annotated(self._finish(text), list(ports), _description(fragment))


def _plain(signal: Any) -> str:
    """The signal's name without double underscores, which are reserved for its fields."""
    return re.sub("_+", "_", signal.name)


def _driven_signals(fragment: Any) -> Iterator[Any]:
    outputs = []
    if isinstance(fragment, MemoryInstance):
        outputs = [port._data for port in fragment._read_ports]
    elif isinstance(fragment, Instance):
        outputs = [value for value, direction in fragment.ports.values() if direction == "o"]
    elif isinstance(fragment, IOBufferInstance):
        outputs = [fragment.i]
    for value in outputs:
        yield from value._lhs_signals() if hasattr(value, "_lhs_signals") else ()
    for domain in fragment.statements:
        yield from driven_bits([fragment], domain)


def _component(fragment: Any) -> Any:
    return next((origin for origin in fragment.origins or () if isinstance(origin, wiring.Component)), None)


def _description(fragment: Any) -> str:
    """The class that a module came from, and the first paragraph of its docstring."""
    kinds = [type(origin) for origin in fragment.origins or () if not isinstance(origin, Module)]
    kind = type(component) if (component := _component(fragment)) else kinds[-1] if kinds else None
    if kind is None:
        return "A part of the module that instantiates it."
    summary = " ".join(re.split(r"\n\s*\n", (kind.__doc__ or "").strip())[0].split())
    return f"{kind.__name__}: {summary}" if summary else f"{kind.__name__}."


def _states(signal: Any) -> list[str]:
    """The states of an `FSM`, in the order of their codes, if `signal` is its register."""
    decoder = signal.decoder
    if not getattr(decoder, "__qualname__", "").startswith("Module._pop_ctrl") or not len(signal):
        return []
    return [str(state) for _, state in sorted(decoder.__closure__[0].cell_contents.items())]


def _spelled(signal: Any, states: list[str]) -> Any:
    words = [state.encode() for state in states]
    letters = max(map(len, words))
    text = Signal(8 * letters, name=f"{signal.name}_ascii", attrs={"keep": 1})
    codes = (int.from_bytes(word.ljust(letters)) for word in words)
    return Switch(signal, [(number, [text.eq(code)], None) for number, code in enumerate(codes)])
