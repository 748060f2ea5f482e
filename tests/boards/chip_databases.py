"""Each package's pins, read from the databases of nextpnr and Apicula.

`python tests/boards/chip_databases.py` writes them to `hdl/devices/packages.json`, so that a board file can
be checked where the tools are not installed.
"""

import json
import mmap
import re
import struct
from collections import Counter
from functools import cache
from importlib.resources import files
from itertools import groupby
from pathlib import Path

from apycula.chipdb import load_chipdb

from neural_cortex.hdl.devices.chips import CHIPS

TABLE = Path(__file__).parents[2] / "hdl/devices/packages.json"
_GOWIN_RESERVED = {"TCK", "TMS", "TDI", "TDO", "JTAGSEL_N", "MODE0", "MODE1", "MODE2", "SCL", "SDA"}
_GOWIN_SHARED = {
    "sspi": {"SCLK", "SI", "SO", "SSPI_CS_N", "CLKHOLD_N"},
    "mspi": {"MCLK", "MCS_N", "MI", "MO", "FASTRD_N", "CCLK", "MISO", "MOSI", "MI2", "MI3"},
    "cpu": {"CSI_B", "RDWR_B", *(f"D{bit:02}" for bit in range(16))},
    "ready": {"READY"},
    "done": {"DONE"},
    "reconfign": {"RECONFIG_N"},
}


def runs(pins):
    """Such as "A2-A4 B1" for A2, A3, A4 and B1."""
    split = (re.fullmatch(r"([A-Z]*)(\d+)", pin) for pin in pins)
    places = sorted((match[1], int(match[2])) for match in split if match)
    words = []
    for _, run in groupby(enumerate(places), lambda item: (item[1][0], item[1][1] - item[0])):
        names = [f"{row}{number}" for _, (row, number) in run]
        words.append(names[0] if len(names) == 1 else f"{names[0]}-{names[-1]}")
    return " ".join(words)


class NextpnrDatabase:
    """The packed structures of nextpnr's `arch.h`, in which each pointer is relative to its own place."""

    def __init__(self, family, die):
        with (files(f"yowasp_nextpnr_{family}") / f"share/{family}/chipdb-{die}.bin").open("rb") as file:
            self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.root = self.number(0)

    def number(self, place):
        return struct.unpack_from("<i", self._data, place)[0]

    def text(self, place):
        start = place + self.number(place)
        return self._data[start : self._data.find(b"\0", start)].decode()

    def records(self, place, size):
        start = place + self.number(place)
        return range(start, start + size * self.number(place + 4), size)


def ecp5_packages(die):
    chip = NextpnrDatabase("ecp5", die)
    return {
        chip.text(package): {"pins": runs(chip.text(pin) for pin in chip.records(package + 4, 12))}
        for package in chip.records(chip.root + 48, 12)
    }


def ice40_packages(die):
    chip = NextpnrDatabase("ice40", die)
    sites = chip.records(chip.root + 12, 20)

    def wires(site):
        """In the order of the ports, of which a PLL's output A comes before its output B."""
        ports = chip.records(sites[site] + 8, 12)
        return [wire for _, wire in sorted((chip.number(port), chip.number(port + 8)) for port in ports)]

    names = [chip.text(site) for site in sites]
    pads = {
        wire: site for site, name in enumerate(names) if re.fullmatch(r"io\d", name) for wire in wires(site)
    }
    plls = {}  # for each PLL's pad, its settings, which name the packages that lack that PLL
    for setting in chip.records(chip.root + 48, 12):
        if names[site := chip.number(setting)].startswith("pll"):
            entries = chip.records(setting + 4, 12)
            pad = next(pads[wire] for wire in wires(site) if wire in pads)
            plls[pad] = [chip.text(entry) for entry in entries]

    packages = {}
    for package in chip.records(chip.root + 56, 12):
        name = chip.text(package)
        pins = {chip.number(pin + 4): chip.text(pin) for pin in chip.records(package + 4, 8)}
        pll_pads = [pins.get(pad, "") for pad, locked in plls.items() if f"LOCKED_{name}" not in locked]
        packages[name] = {"pins": runs(pins.values()), "pll_pads": pll_pads}
    return packages


@cache
def _gowin_database(die):
    return load_chipdb(files("apycula") / f"{die}.msgpack.xz")


def gowin_sites(die):
    chip = _gowin_database(die)
    return Counter(site for y in range(chip.rows) for x in range(chip.cols) for site in chip[y, x].bels)


def gowin_packages(die, device):
    chip, packages = _gowin_database(die), {}
    for name, pins in chip.pinout[device].items():
        uses = {pin: set(functions) for pin, (_, functions) in pins.items()}
        shared = {use: runs(pin for pin in uses if uses[pin] & names) for use, names in _GOWIN_SHARED.items()}
        parts = [
            part
            for part, (package, owner, grade) in chip.packages.items()
            # nextpnr understands only the commercial and industrial grades.
            if (package, owner) == (name, device) and "/" in grade and grade in chip.timing
        ]
        if parts:
            packages[name] = {
                "parts": " ".join(sorted(parts)),
                "pins": runs(pin for pin in uses if not uses[pin] & _GOWIN_RESERVED),
                "shared": {use: pins for use, pins in shared.items() if pins},
            }
    return packages


def package_table():
    table = {}
    for chip in CHIPS.values():
        if chip.family == "gowin":
            table[chip.name] = gowin_packages(chip.die, chip.name)
        elif chip.family != "artix7" and chip.die not in table:
            table[chip.die] = {"ice40": ice40_packages, "ecp5": ecp5_packages}[chip.family](chip.die)
    return table


if __name__ == "__main__":
    groups = (
        f'"{owner}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(each)}' for name, each in packages.items())
        for owner, packages in package_table().items()
    )
    TABLE.write_text("{\n" + "\n},\n".join(groups) + "\n}\n}\n", encoding="utf-8")
