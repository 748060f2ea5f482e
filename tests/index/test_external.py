"""The external engine against the golden model: its answers, its room, its image and its faults.

Icarus shows any use of an unwritten RAM word as X. Verilator runs what takes many clocks.
"""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.codes import SETTING_OPS, Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.devices.ram_forms import rams_in
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.engines import engine_record
from neural_cortex.hdl.index.rams import index_rams
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.sim import Index, compare
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.index.stimulus import random_operations

TABLES = {
    "sizes of one": dict(columns=1, names=1, memory="sdram"),
    "only bitmaps": dict(columns=5, names=40, segment=32, dense=range(5), context_bits=1, memory="axi"),
    "tight": dict(
        columns=24, names=100, max_features=8, segment=32, dense=[1, 5, 23], top_k=3, rank="jaccard",
        label_bits=2, context_bits=1, memory="sdram", postings=250,
    ),
    "replacing": dict(
        columns=40, names=70, max_features=12, segment=64, top_k=2, margin=10, label_bits=1, taught_bit=True,
        when_full="replace", memory="axi", axi_width=32, axi_base=1 << 33,
    ),
    "long": dict(columns=300, names=5000, max_features=40, segment=2048, dense=[0, 2], top_k=4,
                 memory="sdram"),
    "folded": dict(columns=9000, names=20, max_features=8, dense=[3, 2052, 8191], top_k=2, memory="axi"),
}  # fmt: skip
CONFIGS = {name: IndexConfig(regions=1, **table) for name, table in TABLES.items()}
TIGHT = CONFIGS["tight"]


def skewed_sets(count, longest, columns, seed):
    """The n-th column is drawn 1/n as often as the first."""
    rng, weights = np.random.default_rng(seed), 1 / np.arange(1, columns + 1)
    drawn = rng.choice(columns, (count, longest), p=weights / weights.sum())
    return Patterns.of(
        [row[:size] for row, size in zip(drawn, rng.integers(1, longest + 1, count), strict=True)]
    ).distinct()


def trained(config, count):
    model = IndexModel(config)
    sets = skewed_sets(count, config.longest, config.columns, seed=1)
    model.run(Operations.of(Op.STORE, sets, context=np.arange(count) % (1 << config.context_bits)))
    model.run(Operations.of(Op.FORGET, argument=np.arange(0, count, 7)))
    return model


def assert_same_contents(index, model):
    saved, expected = index.contents(), model.contents()
    assert {key: saved[key].tolist() for key in saved} == {key: expected[key].tolist() for key in expected}


@pytest.mark.parametrize("name", ["sizes of one", "only bitmaps", "tight"])
def test_random_operations_agree_and_use_no_unwritten_word(name):
    compare(CONFIGS[name], random=40, seed=1, backend="icarus").assert_equal()


@pytest.mark.needs_verilator
@pytest.mark.parametrize(
    "name",
    [
        "tight",
        pytest.param("replacing", marks=pytest.mark.slow),
        pytest.param("long", marks=pytest.mark.slow),
    ],
)
def test_many_random_operations_agree(name):
    compare(CONFIGS[name], random=2500, seed=2, backend="verilator").assert_equal()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "keep_on_reset"), [("tight", False), ("only bitmaps", True)])
def test_it_matches_under_idles_stalls_and_resets(name, keep_on_reset):
    check_core(replace(CONFIGS[name], keep_on_reset=keep_on_reset), operations=40)


@pytest.mark.parametrize("name", CONFIGS)
def test_the_record_lists_the_memories_of_the_rtl(name):
    assert sorted(index_rams(CONFIGS[name])) == sorted(rams_in(IndexCore(CONFIGS[name])))


def test_only_the_features_outside_the_dense_columns_take_room():
    with Index(TIGHT, backend="golden", postings=4) as index:
        found = index.store([{0, 1, 2, 5}, {3, 4, 6}, {1, 3, 4}, {1, 5, 23}, {7}])
        assert found.status.tolist() == ["stored", "full", "stored", "stored", "full"]
        index.forget([0])
        assert index.store([{5, 7, 8}, {9}]).status.tolist() == ["stored", "full"]


@pytest.mark.parametrize("seed", range(20))
def test_the_chunks_hold_the_postings_however_they_are_shared(seed):
    rng = np.random.default_rng(seed)
    columns, names, segment = (
        int(rng.integers(2, 900)),
        int(rng.integers(1, 9000)),
        32 << int(rng.integers(7)),
    )
    fixed = IndexConfig(1, columns, names, memory="axi", segment=segment).memory_map.pool
    memory_bytes = 2 * (fixed + int(2 ** rng.uniform(2, 20)))
    memory = IndexConfig(
        1, columns, names, memory="axi", segment=segment, memory_bytes=memory_bytes
    ).memory_map
    # The worst is a single posting in every list, and the rest in chunks that are full.
    started = min(memory.segments * columns, memory.postings)
    assert started + (memory.postings - started) // (memory.chunk - 2) <= memory.chunks
    assert 2 * memory.words <= memory_bytes


@pytest.mark.needs_verilator
def test_a_nearly_full_memory_takes_long_churn():
    """The simulator refuses any address past the last chunk, so a chunk that leaked would show."""
    rng, model = np.random.default_rng(0), IndexModel(TIGHT)
    sets, steps, out_of_room = skewed_sets(4000, 8, 24, seed=0), [], 0
    for row in range(len(sets)):
        # The tall columns move, so chunks must pass from one list to another.
        steps.append(Operations.of(Op.STORE, [(sets[row : row + 1].features + row // 400) % 24]))
        if model.run(steps[-1]).code[0] == Status.FULL:
            out_of_room += len(model) < TIGHT.names
            steps.append(Operations.of(Op.FORGET, argument=rng.choice(model.writer.names_in_use(), 2)))
            model.run(steps[-1])
        if row % 20 == 0:
            steps.append(Operations.of(Op.QUERY, sets[row : row + 1]))
    operations = Operations.concatenate(steps)
    assert out_of_room > 1000
    compare(TIGHT, operations=operations, backend="verilator").assert_equal()


@pytest.mark.needs_verilator
def test_a_saved_state_loads_as_an_image_and_carries_on():
    config = CONFIGS["long"]
    model, queries = trained(config, 4500), skewed_sets(30, 40, 300, seed=2)
    model.run(Operations.of(Op.SET_THRESHOLD, argument=[55]))
    with Index(config, backend="verilator", contents=model.contents()) as index:
        assert_same_contents(index, model)
        mix = random_operations(config, 300, seed=3)
        changes = [Operations.of(Op.FORGET, argument=np.arange(2030, 2070)), mix[mix.op != Op.CLEAR]]
        operations = Operations.concatenate([Operations.of(Op.QUERY, queries), *changes])
        found = index.run(operations)
        assert [{**each, "cycles": None} for each in found.records()] == list(model.run(operations).records())
        assert_same_contents(index, model)
    held = Patterns.of(list(skewed_sets(4500, 40, 300, seed=1).tolist()))
    assert query_cycles(config, held, queries) == pytest.approx(found.cycles[1:30].mean(), rel=0.3)


def test_a_trained_core_whose_image_was_not_loaded_gives_a_fault():
    with Index(TIGHT, backend="amaranth", contents=trained(TIGHT, 10).contents()) as index:
        index._runner.backend.storage.load(bytes(2 * TIGHT.memory_map.words))
        assert index.learn([{1, 2}]).status.tolist() == ["fault"]
        index.clear()
        assert index.learn([{1, 2}]).status.tolist() == ["stored"]


def test_an_empty_state_loads_and_has_an_estimate():
    with Index(TIGHT, backend="amaranth", contents=IndexModel(TIGHT).contents()) as index:
        assert index.learn([{1, 2}, {1, 2}]).status.tolist() == ["stored", "identified"]
    assert query_cycles(TIGHT, Patterns.empty(0), Patterns.of([[], [1, 2]])) < 100


@pytest.mark.needs_verilator
def test_boot_and_clear_do_not_visit_the_memory():
    config = CONFIGS["long"]
    with Index(config, backend="verilator") as index:
        index.restore([4999], [{0, 7}])
        assert index.clear().cycles[0] < config.names // 16 + 100 < config.memory_map.pool // 10
        index.restore([4998], [{0, 8}])
        assert index.query([{0, 7}]).match_names[0].tolist() == [4998, -1, -1, -1]


class FailingMemory(Core):
    """An index whose memory fails, as the port describes, a little later after each restart."""

    def __init__(self, config):
        self.index = IndexCore(config)
        super().__init__(config, patience=self.index.patience, **self.index.extra_ports)

    def elaborate(self, platform):
        m = Module()
        m.submodules.index = self.index
        forward(m, self, self.index, ("command", "result"))
        inner, outer = self.index.memory, self.memory
        wiring.connect(m, wiring.flipped(outer.request), inner.request)
        wiring.connect(m, wiring.flipped(outer.write), inner.write)
        lifetime = Signal(11)
        left = Signal(11)
        m.d.comb += [
            outer.restart.eq(inner.restart),
            outer.read.ready.eq(inner.read.ready),
            inner.read.valid.eq(outer.read.valid),
            inner.read.payload.last.eq(outer.read.payload.last),
            inner.read.payload.data.eq(Mux(inner.fault, 0, outer.read.payload.data)),
            inner.settled.eq(outer.settled),
            inner.fault.eq(left == 0),
        ]
        with m.If(inner.fault):
            m.d.comb += outer.request.payload.address.eq(0)
        with m.If(inner.restart):
            m.d.sync += [left.eq(lifetime + 1), lifetime.eq(lifetime + 37)]
        with m.Elif(~inner.fault & (outer.read.valid | (outer.write.valid & outer.write.ready))):
            m.d.sync += left.eq(left - 1)
        return m


@pytest.mark.needs_verilator
def test_a_failing_memory_gives_faults_until_clear_and_never_a_wrong_answer():
    sets = skewed_sets(12, 8, 24, seed=4)
    parts = [Operations.of(op, sets) for op in (Op.STORE, Op.QUERY, Op.LEARN)]
    parts += [Operations.of(op, argument=[3, 4, 200]) for op in (Op.READ, Op.FORGET, Op.SET_THRESHOLD)]
    one_life = Operations.concatenate([*parts, Operations.of(Op.CLEAR)])
    first_to_fail = set()
    with (
        Index(TIGHT, backend="verilator", core=FailingMemory) as index,
        Index(TIGHT, backend="golden") as golden,
    ):
        for _ in range(60):
            found, expected = index.run(one_life), golden.run(one_life)
            failed = found.code == Status.FAULT
            first_to_fail |= set(one_life.op[failed][:1].tolist())
            spared = np.isin(one_life.op, (*SETTING_OPS, Op.CLEAR)) | (one_life.argument == 200)
            assert (failed == (np.cumsum(failed) > 0) & ~spared).all()
            for fails, given, right in zip(failed, found.records(), expected.records(), strict=True):
                assert not given.get("matches") if fails else {**given, "cycles": None} == right
        assert first_to_fail == {Op.STORE, Op.QUERY, Op.LEARN, Op.READ, Op.FORGET}
        index.run(Operations.concatenate(parts * 4))
        with pytest.raises(RunError, match="external memory has failed"):
            index.contents()


@pytest.mark.needs_verilator
@pytest.mark.parametrize("pointer", [TIGHT.memory_map.pool + 2, 0xFFFFFFFF], ids=["a loop", "outside"])
def test_a_corrupted_pointer_gives_a_fault_and_no_hang(pointer):
    with Index(TIGHT, backend="verilator") as index:
        index.store([{7}])
        index._runner.backend.storage.load(pointer.to_bytes(4, "little"), 2 * TIGHT.memory_map.pool)
        assert index.query([{1}, {7}, {1}]).status.tolist() == ["unknown", "fault", "fault"]
        index.clear()
        assert index.learn([{7}, {7}]).status.tolist() == ["stored", "identified"]


@pytest.mark.slow
@pytest.mark.needs_verilator
def test_columns_that_share_a_place_in_the_folded_table_stay_apart():
    sets = [[column] for low in (3, 4, 2047) for column in range(low, 9000, 2048)]
    assert max(ram.depth for ram in index_rams(CONFIGS["folded"]) if ram.width > 1) == 2048
    compare(CONFIGS["folded"], store=sets, query=sets, backend="verilator").assert_equal()


def test_the_dense_columns_are_those_that_are_smaller_as_bitmaps():
    stored = Patterns.of([[0, 3 + row % 16] + [1] * (row < 11) + [2] * (row < 10) for row in range(160)])
    (chosen,) = engine_record(CONFIGS["long"]).shapes(CONFIGS["long"], stored)
    assert chosen.dense == (0, 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (dict(memory="ddr"), "memory must be"),
        (dict(regions=4), "holds sets.*regions must be 1"),
        (dict(lanes=4), "lanes must be 1"),
        (dict(engine="packed"), "engine must be 'list'"),
        (dict(segment=48), "power of two"),
        (dict(segment=1 << 17), "segment"),
        (dict(axi_width=64), "does not apply to memory = 'sdram'"),
        (dict(memory="block", segment=64), "does not apply to memory = 'block'"),
        (dict(memory="axi", axi_base=100), "multiple of 4096"),
        (dict(memory_bytes=64 << 20), "memory_bytes"),
        (dict(names=1 << 24), "too little"),
        (dict(names=400_000, postings=20_000_000), "leaves room for"),
        (dict(max_features=512, context_bits=7), "at most 511"),
        (dict(names=400_000, when_full="replace"), "postings; use memory = 'axi'"),
        (dict(postings=100, when_full="replace"), "leave out postings"),
    ],
)
def test_a_table_that_cannot_work_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        IndexConfig.from_table({"regions": 1, "columns": 2048, "names": 1000, "memory": "sdram", **keys})


def test_only_an_index_in_external_memory_has_the_status_fault():
    assert Status.FAULT in TIGHT.possible_statuses
    assert Status.FAULT not in IndexConfig(1, 8, 8).possible_statuses
