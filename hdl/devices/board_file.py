"""A board from its TOML file.

Each value that reaches a tool is taken from the project's own tables, or is a number, or is checked to be a
plain word.
"""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from neural_cortex.golden.designs import load_tables
from neural_cortex.golden.errors import InputError

from .board import DEFAULT_STANDARD, Board, Pin, Sdram, sdram_port
from .chips import Chip
from .parts import Part, artix7_chip, part_numbered, spelled_as_in
from .pll import rates_of

_PORTS = ("oscillator", "rx", "tx")
_SDRAM_PINS = ("clk", "ras_n", "cas_n", "we_n")
_SDRAM_TIED_PINS = ("cke", "cs_n")
"""A board may tie these to their active levels."""
_SDRAM_SIZES = {"rows": (2048, 4096, 8192), "columns": (256, 512, 1024)}
_SDRAM_KEYS = (*_SDRAM_SIZES, *_SDRAM_PINS, *_SDRAM_TIED_PINS, "ba", "a", "dqm", "dq")
_KEYS = (
    *("part", "device", "oscillator_mhz", "loader", "pins.pulled_up"),
    *(f"{table}.{port}" for table in ("pins", "standards") for port in _PORTS),
    *(f"sdram.{key}" for key in _SDRAM_KEYS),
)
_STANDARDS = ("LVCMOS33", "LVCMOS25", "LVCMOS18", "LVCMOS15", "LVCMOS12")


def load_board(path: Path) -> Board:
    """The board takes its name from the file's."""
    return load_tables(path, lambda tables: _board(path.stem, _flattened(tables), "sdram" in tables))


def core_alone(name: str, chip: Chip) -> Board:
    return Board(name, chip, chip.clock_mhz)


def _flattened(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Each value under its dotted key, once all the keys are known to be right."""
    values: dict[str, Any] = {}
    for key, value in tables.items():
        if isinstance(value, dict) and key not in _KEYS:
            values |= {f"{key}.{inner}": each for inner, each in value.items()}
        else:
            values[key] = value
    for key in values:
        if key not in _KEYS:
            raise InputError(f"a board file has no key {key!r}; {_hint(key.lower())}")
    return values


def _hint(key: str) -> str:
    last = key.rpartition(".")[2]
    if last in _KEYS and last != key:
        return f"{last} must stand at the top, before any table heading"
    if last in ("package", "speed", "family"):
        return "give the whole part number as `part`, such as iCE40HX8K-CT256 or LFE5U-25F-6BG381C"
    if key in ("pins", "standards"):
        return f"[{key}] is a table, with the keys {', '.join(_PORTS)}"
    if key == "sdram":
        return f"[sdram] is a table, with the keys {', '.join(_SDRAM_KEYS)}"
    if key == "oscillator":
        return "its rate is oscillator_mhz, and its pin is `oscillator` under [pins]"
    near = difflib.get_close_matches(key, _KEYS, n=1) or [each for each in _KEYS if each == f"pins.{key}"]
    return f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(_KEYS)}"


def _needed(values: Mapping[str, Any], key: str) -> Any:
    if key not in values:
        raise InputError(f"a board file needs the key {key!r}")
    return values[key]


def _board(name: str, values: Mapping[str, Any], has_sdram: bool) -> Board:
    if not isinstance(number := _needed(values, "part"), str):
        raise InputError(f"part must be a part number in quotes, not {number!r}")
    if chip := artix7_chip(number):
        return core_alone(name, chip)
    part = part_numbered(number, values.get("device"))
    oscillator_mhz = _oscillator_mhz(_needed(values, "oscillator_mhz"), part)
    sites = _Sites(part)
    pins = _pins(values, part, sites)
    loader = values.get("loader")
    if loader is not None and not (isinstance(loader, str) and re.fullmatch(r"\w[\w.+-]*", loader, re.ASCII)):
        raise InputError(f"loader must be a name from `openFPGALoader --list-boards`, not {loader!r}")
    return Board(
        name,
        part.chip,
        clock_mhz=max(
            pll.mhz for pll in rates_of(part.chip, oscillator_mhz) if pll.mhz <= part.chip.clock_mhz
        ),
        oscillator_mhz=oscillator_mhz,
        pins=pins,
        oscillator_on_pll_pad=part.chip.family == "ice40" and _is_on_pll_pad(pins, part),
        nextpnr_device=part.nextpnr_device,
        packer_device=part.packer_device([pin.site for pin in pins]),
        loader_name=loader,
        sdram=_sdram(values, part, sites) if has_sdram else None,
    )


def _oscillator_mhz(value: object, part: Part) -> float:
    low, high = part.chip.pll.input_mhz
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"oscillator_mhz must be a number, without quotes or a unit, not {value!r}")
    if not low <= value <= high:
        raise InputError(
            f"oscillator_mhz is {value}, but the PLL of {part.number} takes from {low:g} to {high:g} MHz"
        )
    return value


class _Sites:
    """A part's pins, each of which only one key may claim."""

    def __init__(self, part: Part) -> None:
        self._part, self._usable = part, set(part.pins)
        self._owners: dict[str, str] = {}

    def claim(self, key: str, value: object) -> str:
        part, owners = self._part, self._owners
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise InputError(f"{key} must be a pin's number, or its name in quotes, not {value!r}")
        if (site := str(value).strip().upper()) not in self._usable:
            raise InputError(
                f"{key} is {value!r}, but {part.number} has no such pin for a design to use; "
                f"it has {part.package['pins']}"
            )
        if site in owners:
            raise InputError(f"{key} is {value!r}, but that pin is already {owners[site]}")
        owners[site] = key
        return site


def _pins(values: Mapping[str, Any], part: Part, sites: _Sites) -> tuple[Pin, ...]:
    pins = [
        Pin(port, sites.claim(f"pins.{port}", _needed(values, f"pins.{port}")), _standard(values, port, part))
        for port in _PORTS
    ]
    if not isinstance(pulled_up := values.get("pins.pulled_up", []), list):
        raise InputError(f"pins.pulled_up must be a list of pins, not {pulled_up!r}")
    unused = [sites.claim("pins.pulled_up", value) for value in pulled_up]
    return (*pins, *(Pin(f"pulled_up_{site}", site, pins[1].standard) for site in unused))


def _sdram(values: Mapping[str, Any], part: Part, sites: _Sites) -> Sdram:
    if part.chip.family != "ecp5":
        raise InputError(f"[sdram] is only for ECP5 boards, since a build has no such pads for {part.number}")
    for name, sizes in _SDRAM_SIZES.items():
        if type(size := _needed(values, f"sdram.{name}")) is not int or size not in sizes:
            raise InputError(f"sdram.{name} must be {' or '.join(map(str, sizes))}, not {size!r}")
    single = [*_SDRAM_PINS, *(name for name in _SDRAM_TIED_PINS if f"sdram.{name}" in values)]
    wired: list[tuple[str, int | None, Any]] = [
        (name, None, _needed(values, f"sdram.{name}")) for name in single
    ]
    for name, count in {"ba": 2, "a": values["sdram.rows"].bit_length() - 1, "dqm": 2, "dq": 16}.items():
        if not isinstance(bus := _needed(values, f"sdram.{name}"), list) or len(bus) != count:
            raise InputError(f"sdram.{name} must be a list of {count} pins, from bit 0 up, not {bus!r}")
        wired += [(name, bit, value) for bit, value in enumerate(bus)]
    pins = (
        Pin(sdram_port(name, bit), sites.claim(f"sdram.{name}", value), fast=True)
        for name, bit, value in wired
    )
    return Sdram(values["sdram.rows"], values["sdram.columns"], tuple(pins))


def _standard(values: Mapping[str, Any], port: str, part: Part) -> str:
    differential = ["LVDS"] if port == "oscillator" and part.chip.family == "ecp5" else []
    key = f"standards.{port}"
    return spelled_as_in([*_STANDARDS, *differential], key, values.get(key, DEFAULT_STANDARD))


def _is_on_pll_pad(pins: Sequence[Pin], part: Part) -> bool:
    """Whether an iCE40's oscillator is on a PLL's own pin. If not, one such pin must carry no input."""
    pads = part.package["pll_pads"]
    if not pads:
        raise InputError(f"part {part.number} has no PLL, and a build needs one")
    inputs = {pin.site: pin.port for pin in pins if pin.port != "tx"}
    if "oscillator" in map(inputs.get, pads):
        return True
    if all(pad in inputs for pad in pads):
        key = "pins.rx" if inputs[pads[0]] == "rx" else "pins.pulled_up"
        raise InputError(f"{key} is {pads[0]}, but the PLL of {part.number} takes over that pin's input")
    return False
