"""A classifier with a projection, as a block, on every bus, and beside its index on a board."""

import numpy as np
import pytest
import small_classifier

from neural_cortex.cli.main import main
from neural_cortex.golden.classifier.words import answer_rows, encode_rows
from neural_cortex.golden.encoders import NumericColumn, TableEncoder, encoder_from_json
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.hdl.classifier.core import make_classifier
from neural_cortex.hdl.devices.catalog import board_named
from neural_cortex.hdl.estimate.encoder import board_beside, encoder_for, encoder_resources
from neural_cortex.hdl.programs import run_tool
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.delivery import write_verilog
from neural_cortex.sim.toolchain.tools import ICARUS, VERILATOR


@pytest.fixture(scope="module")
def state():
    return small_classifier.trained_on_pictures(engine="bitmap")


def test_a_row_gets_the_same_answer_packed_or_not(state):
    block, model = make_classifier(state), IndexModel(state.config, state.contents)
    config, table = block.config, small_classifier.pictures(6, 1)
    packed, plain = (encode_rows(config, table, pack=pack) for pack in (True, False))
    assert 6 * 65 < len(packed) < len(plain) == 6 * 258
    with open_backend("amaranth", block) as backend:
        expected = answer_rows(config, model, table)
        assert np.array_equal(backend.exchange(packed).words, expected)
        assert np.array_equal(backend.exchange(plain).words, expected)
        for op in (Op.TEACH, Op.QUERY):
            words = backend.exchange(encode_rows(config, table, op, label=3)).words
            assert np.array_equal(words, answer_rows(config, model, table, op, label=3))


def test_a_packed_row_of_the_wrong_length_or_out_of_step_is_invalid(state):
    block = make_classifier(state)
    layout = block.config.command_layout
    rows = [[1] * 64, [1] * 65, [1] * 66, [1], [0, *[1] * 64], [0] * 256, [0] * 257, [0] * 259, [1] * 65]
    beats = [
        layout.pack(len(row), {"four_bytes": row, "last": np.arange(len(row)) == len(row) - 1})
        for row in rows
    ]
    with open_backend("amaranth", block) as backend:
        statuses = block.config.result_layout.unpack(backend.exchange(np.concatenate(beats)).words)["status"]
    assert (statuses == Status.INVALID).tolist() == [1, 0, 1, 1, 1, 1, 0, 1, 0]


@pytest.mark.slow
@pytest.mark.needs_verilator
@pytest.mark.parametrize(
    ("wide", "bus"),
    [(True, "native"), (True, "axi"), (True, "wishbone"), (False, "axi"), (False, "axi-lite")],
)
def test_the_files_pass_their_testbench_and_lint(wide, bus, state, tmp_path):
    write_verilog(state if wide else small_classifier.trained(outputs=5), tmp_path, name="core", bus=bus)
    iverilog = ICARUS.install().path
    run_tool([iverilog, "-o", "bench", "core_tb.v", "core.v"], tmp_path)
    assert "PASS" in run_tool([iverilog.with_stem("vvp"), "-n", "bench"], tmp_path)
    run_tool([VERILATOR.find().path, "--lint-only", "-Wall", "core_example.v", "core.v"], tmp_path)
    datasheet = (tmp_path / "core.md").read_text()
    assert "A learned projection" in datasheet and ("*packed*" in datasheet) == wide


def test_a_board_gives_the_encoder_its_memories_first(state):
    encoder, board = encoder_from_json(state.encoder), board_named("ulx3s-25f")
    needed, left = encoder_resources(encoder, board), board_beside(encoder, board).capacity
    assert needed.dsps == 20 and needed.block_rams >= 5
    assert (left.block_rams + needed.block_rams, left.luts + needed.luts) == (56, board.capacity.luts)
    assert board_beside(TableEncoder(encoder.fields), board) is board


def test_a_board_with_few_multipliers_takes_a_sample_a_clock(state):
    encoder, table = encoder_from_json(state.encoder), small_classifier.pictures(6, 1)
    assert encoder_for(encoder, board_named("ulx3s-25f")).samples_per_beat == 4
    slower = encoder_for(encoder, board_named("icebreaker"))
    assert slower.samples_per_beat == 1 and np.array_equal(slower.encode(table), encoder.encode(table))


def test_an_encoder_too_large_for_the_board_is_refused():
    fields = tuple(NumericColumn(str(place), 0, (1,)) for place in range(4000))
    with pytest.raises(RunError, match=r"projection needs about \d+ block RAMs, and icebreaker has 30"):
        board_beside(small_classifier.projected(TableEncoder(fields), 4), board_named("icebreaker"))


def test_only_a_classifier_has_a_block_to_route(saved_state, tmp_path, capsys):
    assert main(["build", "--load", str(saved_state), "--block", "--board", "ulx3s-25f", "-o", str(tmp_path)])
    assert "no table encoder" in capsys.readouterr().err
