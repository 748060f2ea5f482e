"""Estimates against the RTL's own memories and simulated cycles, and the `size` command."""

import json
from itertools import pairwise

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import load_config
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.devices.catalog import BOARDS, with_budget
from neural_cortex.hdl.devices.pll import choose_pll
from neural_cortex.hdl.devices.ram_forms import rams_in
from neural_cortex.hdl.devices.top import BoardTop
from neural_cortex.hdl.estimate import blocks_needed, estimate_resources, names_that_fit, with_names
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.estimate.logic import count_parts
from neural_cortex.hdl.estimate.resources import as_loaded, can_preload, rams_of
from neural_cortex.sim import Index
from neural_cortex.sim.sizing.board import size_index, speed
from neural_cortex.sim.sizing.classifier import Needs, fitted_to_board
from neural_cortex.sim.sizing.search import EASILY_PLACED, first_that_fits


@pytest.mark.parametrize(
    "config",
    [
        IndexConfig(16, 64, 4096, lanes=4),
        IndexConfig(2, 1, 1),
        IndexConfig(1, 9000, 40, max_features=8, lanes=1, dense=tuple(n * n // 9 + n for n in range(200))),
        IndexConfig(11, 37, 1001, lanes=3, radius=5, top_k=4, label_bits=5, context_bits=2),
        IndexConfig(1, 5000, 333, max_features=47, lanes=2, rank="jaccard"),
        IndexConfig(1, 123_456, 65_432, postings=987_654, lanes=3, margin=33, accept="query", threshold=71),
        IndexConfig(16, 64, 288, engine="bitmap", lanes=12),
        IndexConfig(5, 33, 100, engine="bitmap", lanes=7, top_k=3, context_bits=3),
    ],
)
def test_the_formula_lists_exactly_the_memories_that_the_rtl_has(config):
    board = BOARDS["icebreaker"]
    top = BoardTop(make_core(config), board, choose_pll(board, 40))
    assert sorted(rams_of(config, board)) == sorted(rams_in(top))


def test_parts_that_reach_no_output_or_are_repeated_are_not_counted():
    class Design(wiring.Component):
        a: In(8)
        b: In(8)
        pick: In(1)
        total: Out(4)
        chosen: Out(8)

        def elaborate(self, platform):
            m = Module()
            once, again, unused = (Signal(8, reset_less=True) for _ in range(3))
            m.d.sync += [once.eq(self.a), again.eq(self.a), unused.eq(self.a ^ self.b)]
            m.d.comb += [self.total.eq(self.a + self.b), self.chosen.eq(once)]
            with m.If(self.pick):
                m.d.comb += self.chosen.eq(again)
            return m

    assert +count_parts(Design()) == {
        "carry": 4,
        "carry_chain": 1,
        "multiplexer": 8,
        "flip_flop": 8,
        "bare_flip_flop": 8,
    }


def test_three_registers_in_a_row_are_a_delay_line_unless_one_is_tapped():
    class Design(wiring.Component):
        a: In(2)
        late: Out(2)
        tap: Out(1)

        def elaborate(self, platform):
            m = Module()
            stages = [self.a, *(Signal(2, reset_less=True) for _ in range(4))]
            m.d.sync += [later.eq(earlier) for earlier, later in pairwise(stages)]
            m.d.comb += [self.late.eq(stages[4]), self.tap.eq(stages[2][0])]
            return m

    parts = count_parts(Design())
    assert (parts["flip_flop"], parts["delay_line"], parts["delay_stage"]) == (8, 1, 4)


@pytest.mark.parametrize("board", BOARDS)
def test_the_most_names_fit_and_one_more_row_does_not(board):
    config = IndexConfig(12, 40, 1, lanes=3)
    most, available = names_that_fit(config, board), BOARDS[board].capacity.block_rams
    assert blocks_needed(with_names(config, most), board) <= available
    assert blocks_needed(with_names(config, most + 3), board) > available


@pytest.mark.needs_compiler
@pytest.mark.parametrize(
    "config", [IndexConfig(9, 24, 700, lanes=3), IndexConfig(1, 300, 250, max_features=30, lanes=2, top_k=3)]
)
def test_cycles_are_within_a_tenth_of_the_simulated(config):
    source = np.random.default_rng(1)
    with Index(config, backend="rtl") as index:
        for skew in (1, 3):
            rows = (source.random((config.names + 100, config.longest)) ** skew * config.columns).astype(int)
            patterns = Patterns.from_matrix(rows) if config.ordered else Patterns.from_matrix(rows).distinct()
            stored, queries = patterns[: config.names], patterns[config.names :]
            index.clear()
            index.store(stored)
            simulated = index.query(queries).cycles.mean()
            assert query_cycles(config, stored, queries) == pytest.approx(simulated, rel=0.1)


@pytest.fixture
def rows(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(1).integers(0, 50, (900, 10)))
    return tmp_path / "rows.npy"


def size(capsys, *arguments):
    status = main(["size", *map(str, arguments)])
    return status, *capsys.readouterr()


@pytest.mark.parametrize("board", ["icebreaker", "ulx3s-25f", "tang-nano-9k"])
def test_size_writes_a_configuration_that_holds_the_data_and_fits(board, rows, tmp_path, capsys):
    output, report = tmp_path / "sized.toml", tmp_path / "report.json"
    status, printed, _ = size(capsys, "--store", rows, "--board", board, "-o", output, "--report", report)
    assert status == 0
    assert printed.startswith(output.read_text().partition("\n")[2])  # the first line marks the file
    assert set(Index(output, backend="golden").store(np.load(rows)).status) == {"stored"}
    figures, capacity = json.loads(report.read_text()), BOARDS[board].capacity
    assert figures["block_rams"] <= capacity.block_rams
    assert figures["luts"] < capacity.luts
    assert figures["most_names"] >= figures["names"] >= figures["names_used"] == 900
    assert figures["queries_per_second"] > figures["link_queries_per_second"] > 1000


@pytest.mark.parametrize(
    ("shape", "rival"),
    [
        ((1, 3), IndexConfig(3, 64, 256, lanes=1)),  # a bitmap reads even the names added by rounding up
        ((2000, 16), IndexConfig(16, 64, 2048, lanes=16)),  # more lanes take fewer cycles of a slower clock
    ],
)
def test_size_chooses_by_the_speed_that_it_reports(shape, rival):
    operations = Operations.of(Op.STORE, np.random.default_rng(1).integers(0, 64, shape))
    board = BOARDS["ulx3s-25f"]
    chosen, workload = size_index(operations, True, board)
    assert speed(chosen, workload, board).core >= speed(rival, workload, board).core


def test_size_keeps_to_a_budget_and_to_what_is_asked(rows, capsys):
    wishes = ["--store", rows, "--names", 1500, "--top-k", 2, "--format", "jsonl"]
    status, printed, _ = size(capsys, *wishes, "--luts", 3500, "--block-rams", 22)
    figures = json.loads(printed)
    assert status == 0
    assert figures["luts"] <= 3500
    assert figures["block_rams"] <= 22
    assert figures["names"] >= 1500


def test_a_choice_leaves_room_for_the_logic_of_a_trained_core():
    config, share = IndexConfig(4, 8, 32, top_k=3), EASILY_PLACED
    blank, loaded = (estimate_resources(each, "icebreaker").luts for each in (config, as_loaded(config)))
    assert loaded > blank + 50
    tight, enough = (with_budget("icebreaker", luts=int(luts / share) + 5) for luts in (blank, loaded))
    assert first_that_fits([config], tight, share) is None
    assert first_that_fits([config], enough, share) == config
    rows = Patterns.from_matrix(np.random.default_rng(0).integers(8, size=(32, 4)))
    assert fitted_to_board(config, enough, rows, Needs(32)).top_k == 3
    assert fitted_to_board(config.changed({"top_k": 16}), enough, rows, Needs(32)).top_k < 16


def test_a_gowin_choice_leaves_lut_sites_for_its_flip_flops():
    wide, narrow = (IndexConfig(16, 16, 1024, engine="bitmap", lanes=lanes) for lanes in (32, 16))
    board = BOARDS["tang-nano-9k"]
    assert estimate_resources(wide, board).luts < 0.8 * board.capacity.luts
    assert first_that_fits([wide, narrow], board) == narrow


def preloads(config, *ops):
    model = IndexModel(config)
    for op in (Op.STORE, *ops):
        model.run(Operations.of(op, [[1] * config.regions]))
    return can_preload(config, BOARDS["icebreaker"], model.contents())


def test_an_empty_name_queue_in_spram_does_not_keep_a_board_from_starting_trained():
    config = IndexConfig(8, 16, 2048, engine="packed", lanes=1, label_bits=4, when_full="replace")
    assert preloads(config, Op.PROTECT)
    assert not preloads(config)


def test_contents_go_over_the_link_if_preloading_would_overfill_the_logic():
    # Without SPRAM the blocks of the second suffice only once some memories have moved into flip-flops.
    assert preloads(IndexConfig(12, 64, 576, lanes=1))
    assert not preloads(IndexConfig(12, 64, 576, lanes=3))


def test_size_pools_the_postings_of_sets_that_differ_in_length(tmp_path, capsys):
    source = np.random.default_rng(1)
    lines = [source.integers(0, 900, length) for length in [200, *source.integers(2, 12, 600)]]
    text = tmp_path / "lines.txt"
    text.write_text("\n".join(" ".join(f"w{word}" for word in line) for line in lines))
    output = tmp_path / "sized.toml"
    assert size(capsys, "--learn", text, "--board", "ulx3s-25f", "-o", output)[0] == 0
    assert load_config(output).pooled
    assert main(["run", str(output), "--learn", str(text), "--backend", "golden"]) == 0


def test_size_says_how_much_would_fit_when_the_data_does_not(rows, tmp_path, capsys):
    output = tmp_path / "sized.toml"
    status, _, message = size(
        capsys, "--store", rows, "--names", 50_000, "--board", "icebreaker", "-o", output
    )
    assert status == 1
    assert "block RAMs" in message
    assert "such names" in message
    assert not output.exists()


def test_size_estimates_any_design_from_its_configuration(tmp_path, capsys):
    (tmp_path / "pm.toml").write_text("[pm]\nmodules = 4\ninputs = 4\n")
    status, printed, _ = size(capsys, tmp_path / "pm.toml", "--board", "ulx3s-25f", "--format", "jsonl")
    assert status == 0
    assert json.loads(printed)["luts"] > 1000


def test_size_estimates_a_saved_state_as_it_does_the_data_in_it(rows, tmp_path, capsys):
    index = Index(regions=10, columns=50, names=1000, lanes=4, backend="golden")
    index.store(np.load(rows))
    index.save(tmp_path / "saved.state")
    common = ["--board", "ulx3s-25f", "--format", "jsonl"]
    status, saved, _ = size(
        capsys, "--load", tmp_path / "saved.state", *common, "-o", tmp_path / "index.toml"
    )
    assert status == 0
    assert json.loads(saved)["names_used"] == 900
    assert saved == size(capsys, tmp_path / "index.toml", "--store", rows, *common)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--board", "icebreaker"], "give the data"),
        (["--query", "ROWS", "--board", "icebreaker"], "store no pattern"),
        (["--store", "ROWS", "--board", "icebreaker", "--top-k", "0"], "top_k"),
        (["--store", "ROWS", "--board", "icebreaker", "-o", "ROWS"], "overwrite the input"),
    ],
)
def test_size_names_what_is_unusable(arguments, cause, rows, capsys):
    status, _, message = size(capsys, *(rows if word == "ROWS" else word for word in arguments))
    assert status == 2
    assert cause in message
