"""From a part number, as it is ordered and printed on the chip, to the chip and its package."""

import difflib
import json
import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from neural_cortex.golden.errors import InputError, one_of

from .chips import CHIPS, Chip, PllLimits

_ECP5_PACKAGES = {"CABGA": "BG", "CSFBGA": "MG", "TQFP": "TG"}
"""What nextpnr calls each kind of package, and its letters in a part number."""
_SLOW_GOWIN_GRADES = {"GW1N": "C5/I4", "GW2A": "C7/I6"}
_SLOW_GRADE_SHARE = 0.8
"""The PLL of a series' slowest grade reaches this share of the others' rates."""
_EXAMPLES = "iCE40HX8K-CT256, LFE5U-25F-6BG381C, GW2AR-LV18QN88C8/I7 or xc7a35t"


class Part(NamedTuple):
    number: str
    chip: Chip
    nextpnr_device: tuple[str, ...]
    package: Mapping[str, Any]
    """Its entry in `packages.json`."""

    @property
    def pins(self) -> list[str]:
        """The pins that a design can use."""
        return _expanded(self.package["pins"])

    def packer_device(self, sites: list[str]) -> tuple[str, ...]:
        """A Gowin pin that also serves configuration is the design's only if the packer is told so."""
        if self.chip.family != "gowin":
            return ()
        shared = self.package["shared"].items()
        taken = [f"--{use}_as_gpio" for use, pins in shared if set(sites) & set(_expanded(pins))]
        return "-d", self.chip.die, *dict.fromkeys(taken + ["--sspi_as_gpio"] * self.chip.is_gw5a)


def _expanded(runs: str) -> list[str]:
    """Such as A2, A3, A4 and B1 for "A2-A4 B1"."""
    return [
        f"{row}{number}"
        for row, first, last in re.findall(r"([A-Z]*)(\d+)(?:-[A-Z]*(\d+))?", runs)
        for number in range(int(first), int(last or first) + 1)
    ]


@cache
def _packages() -> dict[str, dict[str, Any]]:
    """The tools' databases, as `tests/boards/chip_databases.py` extracts them."""
    return dict(json.loads(Path(__file__).with_name("packages.json").read_bytes()))


def parts_of(chip: Chip) -> list[Part]:
    """A chip in each of its packages and speed grades."""
    return {"ice40": _ice40_parts, "ecp5": _ecp5_parts, "gowin": _gowin_parts}[chip.family](chip)


def _ice40_parts(chip: Chip) -> list[Part]:
    option = "--" + chip.name.lower().replace("ice5lp", "u").removeprefix("ice40")
    # The 4K chips are the 8K die, in packages that nextpnr marks with a suffix.
    suffix = "4k" if chip.die == "8k" and chip.name.endswith("4K") else ""
    return [
        Part(f"{chip.name}-{name.upper()}", chip, (option, "--package", name), package)
        for key, package in _packages()[chip.die].items()
        for name, _, mark in [key.partition(":")]
        if mark == suffix
    ]


def _ecp5_parts(chip: Chip) -> list[Part]:
    series, size = chip.name.lower().removeprefix("lfe5").removesuffix("f").split("-")
    option = f"--{size}k" if series == "u" else f"--{series}-{size}k"
    return [
        Part(
            f"{chip.name}-{grade}{_ECP5_PACKAGES[name[:-3]]}{name[-3:]}",
            chip,
            (option, "--package", name, "--speed", grade),
            package,
        )
        for name, package in _packages()[chip.die].items()
        for grade in ("8" if series == "um5g" else "678")
    ]


def _gowin_parts(chip: Chip) -> list[Part]:
    sspi = ("--vopt", "sspi_as_gpio") if chip.is_gw5a else ()  # Apicula requires it of this series.
    cell, *ranges = chip.pll
    slower = chip._replace(pll=PllLimits(cell, *((low, _SLOW_GRADE_SHARE * high) for low, high in ranges)))
    return [
        Part(
            number,
            slower if number.endswith(_SLOW_GOWIN_GRADES.get(chip.name[:4], ())) else chip,
            ("--device", number, "--vopt", f"family={chip.die}", *sspi),
            package,
        )
        for package in _packages()[chip.name].values()
        for number in package["parts"].split()
    ]


def _plain(text: str) -> str:
    """Without the case and the punctuation, which people write in many ways. Datasheets use longer dashes."""
    return re.sub(r"[\s/_\u2010-\u2015-]", "", text).upper()


def spelled_as_in(choices: Collection[str], key: str, value: object) -> str:
    """The choice that `value` is, whatever its case and punctuation."""
    alike = (choice for choice in choices if isinstance(value, str) and _plain(choice) == _plain(value))
    return one_of(key, next(alike, value), choices)


def artix7_chip(number: str) -> Chip | None:
    """The package and the speed grade may follow the chip's name, and make no difference to an estimate."""
    match = re.fullmatch(r"X[CAQ]7A(\d+)T[A-Z\d]*", _plain(number))
    return CHIPS.get(f"xc7a{match[1]}t") if match else None


def _chips_for(typed: str) -> list[Chip]:
    """Those that a part number begins like. Gowin puts the supply's letters between a name's two halves."""

    def beginning(chip: Chip) -> str:
        series, _, size = chip.name.partition("-")
        return f"{series}([A-Z]V)?{size.rstrip('AC')}" if chip.family == "gowin" else _plain(chip.name)

    return [chip for chip in CHIPS.values() if chip.family != "artix7" and re.match(beginning(chip), typed)]


def part_numbered(number: str, device: object = None) -> Part:
    """`device` chooses between the versions of a Gowin chip that share their part numbers."""
    typed = _plain(number)
    known = [part for chip in _chips_for(typed) for part in parts_of(chip)]
    # Lattice's last letters give the temperature range and the kind of reel.
    found = {
        part.chip.name: part
        for part in known
        if typed.startswith(start := _plain(part.number))
        and re.fullmatch(r"[CIE]?(TR\w*)?", typed.removeprefix(start))
    }
    if not found:
        raise InputError(f"part {number!r} {_why_unknown(number, known)}")
    if device is None and len(found) > 1:
        raise InputError(
            f"part {number!r} is made in two versions, whose bitstreams differ; add "
            + " or ".join(f'device = "{name}"' for name in found)
            + ", as the board's maker gives it"
        )
    return found[next(iter(found)) if device is None else spelled_as_in(found, "device", device)]


def _why_unknown(number: str, alike: list[Part]) -> str:
    if alike:
        numbers = list(dict.fromkeys(part.number for part in alike))
        nearest = sorted(difflib.get_close_matches(number.upper(), numbers, n=12, cutoff=0))
        return f"does not end in a known package and speed grade; the nearest parts are {', '.join(nearest)}"
    return f"is not known; give a whole part number, such as {_EXAMPLES}. The chips are {', '.join(CHIPS)}"
