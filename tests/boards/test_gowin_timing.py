"""nextpnr's own delay file shows what it has timed."""

import json
import re

from amaranth import Cat, ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.boards.flow import count_resources, route, synthesise
from neural_cortex.hdl.boards.gowin_timing import write_timed_netlist
from neural_cortex.hdl.devices.catalog import BOARDS
from neural_cortex.hdl.lib.ram import Ram

SHAPES = ((4, 4096), (9, 2048), (18, 1024), (36, 512))


class RamsBetweenRegisters(wiring.Component):
    oscillator: In(1)
    rx: In(1)
    tx: Out(1)

    def elaborate(self, platform):
        m = Module()
        m.domains.sync = sync = ClockDomain(reset_less=True)
        rams = [Ram(*shape) for shape in SHAPES]
        m.submodules += rams
        driven, folded = Signal(64), Signal(67)
        m.d.sync += [driven.eq(Cat(self.rx, driven)), folded.eq(folded << 1 ^ Cat(r.read_data for r in rams))]
        m.d.comb += [sync.clk.eq(self.oscillator), self.tx.eq(folded[-1])]
        for ram in rams:
            m.d.comb += Cat(ram.read_address, ram.write_address, ram.write_enable, ram.write_data).eq(driven)
        return m


def test_the_clock_rate_takes_in_every_lut_and_block_ram_read(tmp_path):
    board = BOARDS["tang-nano-9k"]
    synthesise(RamsBetweenRegisters(), board, tmp_path)
    report = route(board, tmp_path, 100, 1, ["--sdf", "delays.sdf"])
    cells = (tmp_path / "delays.sdf").read_text().split("(CELL\n")
    luts, blocks = ([cell for cell in cells if f'CELLTYPE "{kind}' in cell] for kind in ("LUT", "SDP"))
    assert luts and all("IOPATH" in lut for lut in luts)
    assert len(blocks) == len(SHAPES) and all("SETUPHOLD (posedge ADB13)" in block for block in blocks)
    read_ps = [int(re.search(r"IOPATH CLKB DO\d+ \((\d+)", block)[1]) for block in blocks]
    assert 1e6 / report.fmax_mhz > max(read_ps) > 3000
    assert report.resources == count_resources(board, tmp_path)


def test_the_rewritten_netlist_gives_each_flip_flop_the_same_data(tmp_path):
    def cell(kind, table=None, **nets):
        connections = {port: [net] for port, net in nets.items()}
        return {"type": kind, "parameters": {"INIT": table}, "connections": connections}

    cells = {
        "one": cell("LUT1", "01", I0=2, F=5),
        "two": cell("LUT2", "0010", I0=3, I1=5, F=6),
        "three": cell("LUT3", "10110100", I0=6, I1=4, I2=2, F=7),
        **{f"ff{number}": cell("DFFE", D=net, Q=10 + number) for number, net in enumerate((7, 7, 6, 2))},
    }
    (tmp_path / "in.json").write_text(json.dumps({"modules": {"top": {"cells": cells, "netnames": {}}}}))
    assert write_timed_netlist(tmp_path / "in.json", tmp_path / "out.json", "top") == 2
    timed = json.loads((tmp_path / "out.json").read_text())["modules"]["top"]["cells"]

    def data(cells, inputs, floating):
        nets = {net: inputs >> bit & 1 for bit, net in enumerate((2, 3, 4))}
        for lut in (cell for cell in cells.values() if cell["type"].startswith("LUT")):
            pins = [lut["connections"].get(f"I{bit}", [None])[0] for bit in range(int(lut["type"][-1]))]
            row = sum(nets.get(net, floating) << bit for bit, net in enumerate(pins))
            nets[lut["connections"]["F"][0]] = int(lut["parameters"]["INIT"], 2) >> row & 1
        return [nets[cells[f"ff{number}"]["connections"]["D"][0]] for number in range(4)]

    for inputs in range(8):
        assert data(timed, inputs, 0) == data(timed, inputs, 1) == data(cells, inputs, 0)
