"""A large bitmap's block RAMs get sites that exist, with each strip's side by side."""

import json
import re
from collections import defaultdict

import pytest
from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.boards.floorplan import pin_strips
from neural_cortex.hdl.boards.flow import NETLIST, TOP, synthesise
from neural_cortex.hdl.boards.tools import run_fpga_tool
from neural_cortex.hdl.devices.catalog import BOARDS
from neural_cortex.hdl.lib.ram import Ram


class Regions(wiring.Component):
    rx: In(1)
    tx: Out(1)

    def elaborate(self, platform):
        m = Module()
        word, outputs = Signal(5 * 36), []
        m.d.sync += word.eq(Cat(self.rx, word))
        for region in range(14):
            m.submodules[f"region{region}"] = ram = Ram(len(word), 512, region=region)
            m.d.comb += [ram.write_data.eq(word), ram.read_address.eq(word[region:])]
            outputs.append(ram.read_data[::36])
        m.d.comb += self.tx.eq(Cat(outputs).xor())
        return m


def blocks_in(path):
    cells = json.loads(path.read_text())["modules"][TOP]["cells"].values()
    return [cell["attributes"] for cell in cells if cell["type"] == "DP16KD"]


def write_strips(path, strips, regions):
    cells = {
        f"{strip}.{region}": {
            "type": "DP16KD",
            "attributes": {"strip": f"{strip:b}", "region": f"{region:b}"},
            "port_directions": {"DIA0": "input"},
            "connections": {"DIA0": [2 + strip]},
        }
        for strip in range(strips)
        for region in range(regions)
    }
    path.write_text(json.dumps({"modules": {TOP: {"attributes": {"top": "1"}, "cells": cells}}}))


def test_synthesis_keeps_the_strips_and_each_gets_neighbouring_sites(tmp_path):
    board = BOARDS["ulx3s-45f"]
    synthesise(Regions(), board, tmp_path)
    pin_strips(board, tmp_path / NETLIST, TOP)
    strips = defaultdict(list)
    for block in blocks_in(tmp_path / NETLIST):
        strips[int(block["strip"], 2)].append([int(n) for n in re.findall(r"\d+", block["BEL"])])
    assert sorted(strips) == [0, 36, 72, 108, 144]
    for sites in strips.values():
        xs, ys, _ = zip(*sites, strict=True)
        assert (len(set(xs)), len(set(ys))) == (14, 1)
        assert max(xs) - min(xs) <= 32


@pytest.mark.parametrize(("name", "strips", "regions"), [("ulx3s-45f", 4, 27), ("ulx3s-85f", 13, 16)])
def test_nextpnr_knows_every_site(name, strips, regions, tmp_path):
    board = BOARDS[name]
    write_strips(tmp_path / NETLIST, strips, regions)
    pin_strips(board, tmp_path / NETLIST, TOP)
    options = [*board.nextpnr_device, "--json", NETLIST, "--no-route", "--write", "placed.json"]
    run_fpga_tool("nextpnr-ecp5", options, tmp_path, "nextpnr.log")
    placed = {block["NEXTPNR_BEL"] for block in blocks_in(tmp_path / "placed.json")}
    assert placed == {block["BEL"] for block in blocks_in(tmp_path / NETLIST)}
    assert len(placed) == board.capacity.block_rams


@pytest.mark.parametrize("strips", [4, 14])
def test_small_bitmaps_and_those_too_large_are_left_to_nextpnr(strips, tmp_path):
    write_strips(tmp_path / NETLIST, strips, 16)
    pin_strips(BOARDS["ulx3s-85f"], tmp_path / NETLIST, TOP)
    assert [block.get("BEL") for block in blocks_in(tmp_path / NETLIST)] == [None] * 16 * strips
