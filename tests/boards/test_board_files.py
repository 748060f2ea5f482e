"""Boards from files and Artix-7 parts: what is read, what is refused, and the tools' own databases."""

import json
from pathlib import Path

import pytest
import tomli_w
from boards import chip_databases

from benchmarks.synthesis import synthesised
from neural_cortex.cli.main import main
from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.devices.catalog import BOARDS, board_named
from neural_cortex.hdl.devices.chips import CHIPS
from neural_cortex.hdl.devices.parts import part_numbered, parts_of
from neural_cortex.hdl.devices.tiling import RamShape, place_rams
from neural_cortex.hdl.estimate import estimate_resources
from neural_cortex.sim.sweep import Grid

EXAMPLES = Path(__file__).parents[2] / "examples/boards"
SMALL = IndexConfig(regions=3, columns=20, names=100, lanes=1)
HX8K = dict(part="iCE40HX8K-CT256", oscillator_mhz=12, pins=dict(oscillator="J3", rx="B10", tx="B12"))
NANO_4K = dict(part="GW1NSR-LV4CQN48PC6/I5", oscillator_mhz=24.576, pins=dict(oscillator=45, rx=39, tx=47))
ECP5_12F = dict(
    part="LFE5U-12F-7BG381C",
    oscillator_mhz=156.25,
    pins=dict(oscillator="P3", rx="C11", tx="A11"),
    standards=dict(oscillator="LVDS", rx="LVCMOS25", tx="LVCMOS25"),
)
HX4K = dict(part="iCE40HX4K-TQ144", oscillator_mhz=100, pins=dict(oscillator=129, rx=88, tx=49))


def written(folder, table, **changes):
    """A change to None removes the key."""
    kept = {key: value for key, value in (table | changes).items() if value is not None}
    (folder / "mine.toml").write_text(tomli_w.dumps(kept))
    return folder / "mine.toml"


def pins(**changes):
    return {"pins": {key: value for key, value in (HX8K["pins"] | changes).items() if value is not None}}


def build(folder, board, *options):
    (folder / "small.toml").write_text(config_to_toml(SMALL))
    return main(
        ["build", *map(str, [folder / "small.toml", "--board", board, "-o", folder / "out", *options])]
    )


def test_a_file_gives_the_chips_capacity_and_the_tools_options(tmp_path):
    board = board_named(str(written(tmp_path, HX8K)))
    assert (board.name, board.family, board.has_link) == ("mine", "ice40", True)
    assert (board.capacity.luts, board.capacity.block_rams, board.capacity.sprams) == (7680, 32, 0)
    assert board.nextpnr_device == ("--hx8k", "--package", "ct256")
    assert [pin[:2] for pin in board.pins] == [("oscillator", "J3"), ("rx", "B10"), ("tx", "B12")]


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("ice40up5k-sg48itr", "--up5k --package sg48"),
        ("ICE40HX4K-TQ144", "--hx4k --package tq144"),
        ("iCE5LP4K-SG48ITR50", "--u4k --package sg48"),
        ("LFE5U-12F-6BG256C", "--12k --package CABGA256 --speed 6"),
        ("lfe5um-85f-7mg285i", "--um-85k --package CSFBGA285 --speed 7"),
        (" LFE5UM5G-45F-8BG554I ", "--um5g-45k --package CABGA554 --speed 8"),
        ("LFE5U-25F-6TG144", "--25k --package TQFP144 --speed 6"),
        ("GW2AR-LV18 QN88C8/I7", "--device GW2AR-LV18QN88C8/I7 --vopt family=GW2A-18C"),
        ("GW1NSR-LV4CQN48PC7/I6", "--device GW1NSR-LV4CQN48PC7/I6 --vopt family=GW1NS-4"),
    ],
)
def test_a_part_number_is_read_as_people_write_it(typed, options):
    assert " ".join(part_numbered(typed).nextpnr_device) == options


def test_every_part_is_found_by_its_own_number():
    chips = [chip for chip in CHIPS.values() if chip.family != "artix7"]
    for chip in chips:
        assert parts_of(chip)
        for part in parts_of(chip):
            assert part_numbered(part.number, chip.name) == part


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"part": None}, "needs the key 'part'"),
        ({"oscillator_mhz": None}, "needs the key 'oscillator_mhz'"),
        ({"pins": None}, "needs the key 'pins.oscillator'"),
        (pins(tx=None), "needs the key 'pins.tx'"),
        ({"oscilator_mhz": 12}, "no key 'oscilator_mhz'; did you mean 'oscillator_mhz'"),
        (pins(rxd="B9"), "no key 'pins.rxd'; did you mean 'pins.rx'"),
        ({"rx": "B9"}, "no key 'rx'; did you mean 'pins.rx'"),
        (pins(loader="ice40_generic"), "loader must stand at the top"),
        ({"package": "CT256"}, "no key 'package'; give the whole part number"),
        ({"pins": ["J3", "B10", "B12"]}, r"\[pins\] is a table"),
        ({"part": 8}, "part must be a part number"),
        ({"part": "EP4CE22F17C6"}, "part 'EP4CE22F17C6' is not known"),
        ({"part": "iCE40HX8K"}, "part 'iCE40HX8K' does not end in a known package.*iCE40HX8K-CT256"),
        ({"part": "LFE5U-85F-6BG256C"}, "part .* known package.*LFE5U-85F-6BG381"),
        ({"part": "LFE5UM5G-85F-6BG381C"}, "part .* speed grade.*LFE5UM5G-85F-8BG381"),
        ({"part": "GW1NR-LV9QN88PC6/I5"}, 'two versions.*device = "GW1NR-9" or device = "GW1NR-9C"'),
        ({"device": "GW1NR-9C"}, "device must be 'iCE40HX8K'"),
        ({"part": "iCE40HX1K-VQ100", **pins(oscillator=15, rx=73, tx=74)}, "part iCE40HX1K-VQ100 has no PLL"),
        ({"oscillator_mhz": "12 MHz"}, "oscillator_mhz must be a number"),
        ({"oscillator_mhz": True}, "oscillator_mhz must be a number"),
        ({"oscillator_mhz": 8}, "oscillator_mhz is 8, but the PLL .* from 10 to 133 MHz"),
        ({"oscillator_mhz": 12_000_000}, "oscillator_mhz is 12000000, but"),
        ({"oscillator_mhz": float("nan")}, "oscillator_mhz is nan"),
        (pins(rx=1.5), "pins.rx must be a pin's number"),
        (pins(rx="Z99"), "pins.rx is 'Z99', but iCE40HX8K-CT256 has no such pin"),
        (pins(rx="A3"), "pins.rx is 'A3', but"),  # a supply
        (pins(tx="b10"), "pins.tx is 'b10', but that pin is already pins.rx"),
        (pins(pulled_up=["J3"]), "pins.pulled_up is 'J3', but that pin is already pins.oscillator"),
        (pins(pulled_up="B9"), "pins.pulled_up must be a list"),
        ({"part": "iCE40UP5K-SG48", **pins(oscillator=20, rx=35, tx=9)}, "pins.rx is 35, but the PLL"),
        (NANO_4K | pins(oscillator=45, rx=39, tx=3), "pins.tx is 3, but"),  # JTAG
        ({"standards": {"oscillator": "LVDS"}}, "standards.oscillator must be 'LVCMOS33' or"),
        # None of these may reach a constraint file or a command line.
        (pins(tx="B12\nset_io rx B9"), "pins.tx is"),
        ({"standards": {"tx": 'LVCMOS33; LOCATE COMP "rx"'}}, "standards.tx must be"),
        ({"part": "iCE40HX8K-CT256 --seed 2"}, "part .* does not end"),
        ({"loader": "--bulk-erase"}, "loader must be a name"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_key(changes, message, tmp_path):
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        board_named(written(tmp_path, HX8K, **changes))


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ('rx = "B10"', "rx = B10"),
        ('tx = "B12"', "tx = “B12”"),
        ("oscillator_mhz = 12", "oscillator_mhz = 12 MHz"),
    ],
)
def test_a_line_that_is_not_toml_is_shown_with_its_key(clean, typed, tmp_path):
    path = written(tmp_path, HX8K)
    path.write_text(path.read_text().replace(clean, typed), "utf-8")
    with pytest.raises(InputError, match=f"mine.toml: .*'{typed}'; text needs straight quotes"):
        board_named(path)


def test_case_and_dashes_make_no_difference(tmp_path):
    table = dict(oscillator_mhz=27, pins=dict(oscillator=52, rx=18, tx=17))
    clean = dict(part="GW1NR-LV9QN88PC6/I5", device="GW1NR-9C", standards={"rx": "LVCMOS18"})
    typed = dict(part="gw1nr\N{EN DASH}lv9qn88pc6/i5", device="gw1nr-9c", standards={"rx": "lvcmos18"})
    assert board_named(written(tmp_path, table | typed)) == board_named(written(tmp_path, table | clean))


def test_a_gowin_pin_that_serves_configuration_is_taken_over(tmp_path):
    assert board_named(written(tmp_path, NANO_4K)).packer_device == ("-d", "GW1NS-4", "--mspi_as_gpio")
    assert BOARDS["tang-nano-9k"].packer_device == ("-d", "GW1N-9C")


def test_a_chip_without_lut_ram_is_given_none(tmp_path):
    boards = board_named(written(tmp_path, NANO_4K)), BOARDS["tang-nano-9k"]
    kinds = [[each.kind for each in place_rams(board, [RamShape(4, 8), RamShape(8, 32)])] for board in boards]
    assert kinds == [["logic", "block"], ["lut_ram", "lut_ram"]]


def test_the_table_of_packages_is_that_of_the_tools_databases():
    assert json.loads(chip_databases.TABLE.read_bytes()) == chip_databases.package_table()


def test_gowin_capacities_are_those_of_apicula():
    for chip in (chip for chip in CHIPS.values() if chip.family == "gowin"):
        sites = chip_databases.gowin_sites(chip.die)
        counts = [sum(sites[f"{kind}{place}"] for place in range(8)) for kind in ("LUT", "DFF")]
        assert chip.capacity[:3] == (*counts, sites["BSRAM"])
        assert chip.has_lut_ram == ("RAM16" in sites)
        assert chip.pll.cell == ("rPLL" if "RPLLA" in sites else "PLLVR" if "PLLVR" in sites else "PLLA")


@pytest.mark.parametrize("typed", ["xc7a35t", "XC7A35T-1CPG236C", "xc7a35ticsg324-1L"])
def test_an_artix_7_part_is_the_core_without_its_link(typed, tmp_path):
    board = board_named(typed)
    assert (board.name, board.has_link, board.capacity[:3]) == ("xc7a35t", False, (20_800, 41_600, 100))
    assert board_named(written(tmp_path, {"part": typed})).chip == board.chip
    assert (
        estimate_resources(SMALL, board).flip_flops < estimate_resources(SMALL, "ulx3s-25f").flip_flops - 300
    )


@pytest.mark.parametrize(
    ("board", "options", "message"),
    [
        ("xc7a100t", [], "neural-cortex verilog"),
        ("xc7a36t", [], "xc7a35t"),
        ("gone.toml", [], "no board or file 'gone.toml'"),
        (EXAMPLES / "hx8k-breakout.toml", ["--program"], "needs the key 'loader'"),
    ],
)
def test_build_says_at_once_what_to_do_instead(board, options, message, tmp_path, capsys):
    assert build(tmp_path, board, *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_sweep_finds_a_board_file_beside_its_own_and_its_jobs_carry_the_board(tmp_path):
    sweep = {"boards": ["mine.toml", "xc7a35t"], "steps": ["estimate"]}
    board = board_named(written(tmp_path, HX8K))
    (tmp_path / "grid.toml").write_text(tomli_w.dumps({"index": SMALL.to_table(), "sweep": sweep}))
    points = Grid.load(tmp_path / "grid.toml").points()
    assert [point.jobs[0].board for point in points] == [board, board_named("xc7a35t")]
    with pytest.raises(InputError, match="no build for xc7a35t"):
        Grid("index", SMALL.to_table(), boards=["xc7a35t"])


@pytest.mark.slow
def test_an_artix_7_estimate_is_within_a_quarter_of_synthesis():
    config, board = IndexConfig(20, 50, 3000, lanes=12), board_named("xc7a35t")
    assert estimate_resources(config, board)[:3] == pytest.approx(synthesised(config, board)[:3], rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "signature"),
    [
        (EXAMPLES / "hx8k-breakout.toml", b"\x7e\xaa\x99\x7e"),
        (EXAMPLES / "ecpix-5.toml", b"LFE5UM5G-45F"),
        (EXAMPLES / "tang-nano-20k.toml", f"{0x0000081B:032b}".encode()),
        (EXAMPLES / "tang-primer-25k.toml", f"{0x0001281B:032b}".encode()),
        (HX4K, b"\x7e\xaa\x99\x7e"),
        (ECP5_12F, b"LFE5U-12F"),
        (NANO_4K, f"{0x0100981B:032b}".encode()),
    ],
    ids=["hx8k", "ecp5-5g", "gw2ar", "gw5a", "hx4k", "ecp5-12f", "gw1nsr"],
)
def test_a_board_that_is_not_built_in_gets_a_bitstream_from_its_file_alone(board, signature, tmp_path):
    """A Gowin bitstream names its chip by the JTAG identity."""
    path = board if isinstance(board, Path) else written(tmp_path, board)
    assert build(tmp_path, path) == 0
    report, estimate = json.loads((tmp_path / "out/report.json").read_text()), estimate_resources(SMALL, path)
    assert signature in (tmp_path / "out" / report["bitstream"]).read_bytes()[:1000]
    assert report["fmax_mhz"] >= report["clock_mhz"]
    assert report["block_rams"] == estimate.block_rams
    assert estimate.luts == pytest.approx(report["luts"], rel=0.25)
