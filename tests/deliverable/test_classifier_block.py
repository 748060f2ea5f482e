"""The classifier block against `Classifier`, which is what `classify` runs."""

from pathlib import Path

import numpy as np
import pytest
import small_classifier
from amaranth.sim import Simulator

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.classifier.words import answer_rows, encode_rows
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.engines import ENGINES
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.words import encode_operations
from neural_cortex.golden.layout import to_integers
from neural_cortex.golden.state import State
from neural_cortex.hdl.axi import AxiClassifier
from neural_cortex.hdl.classifier.core import make_classifier, row_latency
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.netlist import to_rtlil
from neural_cortex.sim import Classifier
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.delivery import write_verilog
from neural_cortex.sim.testbench import run_bench

SHAPES = [{"engine": engine} for engine in ENGINES] + [
    {"group": 2, "huge": 10**15, "top_k": 1},
    {"far_columns": False, "engine": "bitmap"},
    {"outputs": 6},
    {"witnesses": 5, "taught_bit": True, "engine": "bitmap"},
    {"outputs": 6, "engine": "packed", "witnesses": 4, "huge": 10**15},
]


@pytest.mark.parametrize("keys", SHAPES, ids=str)
def test_the_block_answers_as_the_host_does(keys):
    state, huge = small_classifier.trained(**keys), keys.get("huge", 0)
    block, host = make_classifier(state), Classifier(state, backend="golden")
    config, model = block.config, IndexModel(state.config, state.contents)
    table, lessons = small_classifier.rows(40, 1, huge=huge, far=0.5), small_classifier.rows(8, 2, huge=huge)
    with open_backend("icarus", block) as backend:
        words = backend.exchange(encode_rows(config, table)).words
        assert np.array_equal(words, answer_rows(config, model, table))
        for op in (Op.TEACH, Op.QUERY, Op.STORE):
            taught = backend.exchange(encode_rows(config, lessons, op, label=3)).words
            assert np.array_equal(taught, answer_rows(config, model, lessons, op, label=3))

    answers, predicted = config.result_layout.unpack(words), host.predict(table)
    assert [small_classifier.CLASSES[label] for label in answers["label"]] == predicted.label.tolist()
    assert [Status(code).name.lower() for code in answers["status"]] == predicted.status.tolist()
    assert answers["score"].tolist() == predicted.score.tolist()
    assert answers["name"].tolist() == predicted.name.clip(0).tolist()
    # Some far row's label must have come from the second query.
    assert (host.index.query(host.encode(table)).label != answers["label"]).any()


@pytest.mark.parametrize("keys", [{"engine": "packed"}, {"engine": "bitmap", "outputs": 3}], ids=str)
def test_the_block_replaces_what_it_was_taught_and_never_a_trained_row(keys):
    state = small_classifier.trained(names=13, taught_bit=True, **keys)
    state = state.moved_to(state.config.changed({"when_full": "replace"}))
    block, model = make_classifier(state), IndexModel(state.config, state.contents)
    config, lessons = block.config, small_classifier.rows(14, 2)
    others = config.command_layout.pack(3, {"last": 1, "op": [Op.OLDEST, Op.PROTECT, Op.OLDEST]})
    with open_backend("icarus", block) as backend:
        words = backend.exchange(encode_rows(config, lessons, Op.TEACH, label=3)).words
        after = config.result_layout.unpack(backend.exchange(others).words)
    assert np.array_equal(words, answer_rows(config, model, lessons, Op.TEACH, label=3))
    answers = config.result_layout.unpack(words)
    assert set(answers["name"][answers["replaced"] == 1]) == {10, 11, 12}
    assert after["status"].tolist() == [Status.DONE, Status.DONE, Status.INVALID]
    assert after["name"].tolist() == [model.queue.oldest, 0, 0]


@pytest.mark.parametrize("outputs", [0, 3])
def test_a_row_of_the_wrong_length_is_invalid_and_other_operations_are_one_beat(outputs):
    block = make_classifier(small_classifier.trained(outputs=outputs))
    layout = block.config.command_layout
    rows = [layout.pack(length, {"last": np.arange(length) == length - 1}) for length in (1, 3, 4, 5, 6, 40)]
    forget = layout.pack(1, {"last": 1, "op": Op.FORGET, "argument": 2})
    with open_backend("amaranth", block) as backend:
        words = backend.exchange(np.concatenate([*rows, forget, forget])).words
    statuses = block.config.result_layout.unpack(words)["status"]
    assert (statuses == Status.INVALID).tolist() == [1, 1, 0, 0, 1, 1, 0, 1] and statuses[6] == Status.DONE


@pytest.mark.parametrize(
    "keys",
    [{}, {"engine": "bitmap"}, {"group": 2}, {"outputs": 6}, {"outputs": 6, "engine": "bitmap"}],
    ids=str,
)
def test_the_stated_latency_is_a_close_bound(keys):
    state = small_classifier.trained(**keys)
    block, table = make_classifier(state), small_classifier.rows(1, 1, far=0)
    query = Operations.of(Op.QUERY, Patterns.from_matrix(block.config.encoder.encode(table)))
    with open_backend("amaranth", block) as backend:
        (whole,) = backend.exchange(encode_rows(block.config, table)).cycles
    with open_backend("amaranth", make_core(state.config, state.contents)) as backend:
        (search,) = backend.exchange(encode_operations(state.config, query)).cycles
    assert whole - search in range(row_latency(block.config) - 2, row_latency(block.config) + 1)


def test_a_projected_block_loses_no_note_while_its_answers_wait():
    state = small_classifier.trained(outputs=2, engine="bitmap", top_k=1)
    block, table = make_classifier(state), small_classifier.rows(14, 1)
    beats, answers = to_integers(encode_rows(block.config, table)), []
    expected = to_integers(answer_rows(block.config, IndexModel(state.config, state.contents), table))

    async def bench(context):
        for clock in range(1500):
            context.set(block.command.valid, bool(beats))
            context.set(block.command.payload.as_value(), beats[0] if beats else 0)
            context.set(block.result.ready, clock > 700)
            if context.get(block.command.valid & block.command.ready):
                del beats[0]
            if context.get(block.result.valid & block.result.ready):
                answers.append(context.get(block.result.payload.as_value()))
            await context.tick()

    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert answers == expected


def test_an_answer_is_one_word_however_wide_its_score():
    state = small_classifier.trained()
    wide = state.config.changed({"regions": 4096, "max_features": 4096, "label_bits": 16, "witnesses": 9})
    assert ClassifierConfig.of(wide, state.encoder).answer_layout.width == 32


def test_a_state_with_no_encoder_has_no_block(saved_state):
    with pytest.raises(InputError, match="no table encoder"):
        make_classifier(State.load(saved_state))


def test_the_block_on_axi_knows_its_own_state():
    state = small_classifier.trained()
    told, untold = (
        AxiClassifier(make_classifier(state), state.contents, state.encoder),
        AxiClassifier(make_classifier(state)),
    )
    assert to_rtlil(told, "top") == to_rtlil(untold, "top")


def test_a_packet_of_samples_comes_back_as_one_packet(tmp_path, monkeypatch):
    small_classifier.trained().save(tmp_path / "state")
    write_verilog(State.load(tmp_path / "state"), tmp_path, name="top", bus="axi")
    monkeypatch.syspath_prepend(Path(__file__).parent)
    sources = [tmp_path / "top.v", tmp_path / "top_classifier.v"]
    run_bench("packet_bench", sources, "top_classifier", environment={"STATE": str(tmp_path / "state")})
