"""`when_full = "replace"`: the oldest unprotected name makes room, on every engine and back end."""

import json

import numpy as np
import pytest
from amaranth import Module, Mux

from neural_cortex.cli.main import main
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.hierarchy.config import HierarchyConfig
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import ENGINES
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.state import State
from neural_cortex.hdl.devices.ram_forms import rams_in
from neural_cortex.hdl.index import name_queue
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.rams import index_rams
from neural_cortex.hdl.lib.pipeline import delay
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram
from neural_cortex.sim import Index, compare
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.index.random_mix import mixed_operations
from neural_cortex.sim.index.usage import names_held
from neural_cortex.sim.sizing.board import size_index
from neural_cortex.sim.sizing.simulation import roomy_config

SHAPE = dict(regions=2, columns=9, names=5, when_full="replace")
CORNERS = {
    "one name": dict(regions=2, columns=2, names=1),
    "list": dict(regions=3, columns=4, names=8, lanes=3, radius=1, label_bits=1, taught_bit=True),
    "sets": dict(regions=1, columns=9, names=5, max_features=4, lanes=1, context_bits=1),
    "dense sets": dict(regions=1, columns=6, names=4, max_features=3, lanes=2, dense=(1, 2)),
    "bitmap": dict(regions=3, columns=4, names=6, lanes=4, engine="bitmap", top_k=2),
    "packed": dict(regions=2, columns=7, names=4, lanes=2, engine="packed", radius=3, context_bits=1),
}


def twins(*values):
    return [[value, value] for value in values]


def aged(backend, **keys):
    """Name 0 is protected, and the others were written in the order 4, 2, 1, 3."""
    index = Index(**SHAPE | keys, backend=backend)
    index.store(twins(0))
    index.protect()
    index.restore([4, 1, 2], twins(4, 1, 2))
    index.forget(1)
    index.store(twins(1, 3))
    return index


@pytest.mark.parametrize(("backend", "engine"), [("golden", "list"), *(("icarus", each) for each in ENGINES)])
def test_the_oldest_unprotected_name_is_replaced_also_after_saving(backend, engine, tmp_path):
    with aged(backend, engine=engine) as index:
        assert index.oldest(range(5)).name.tolist() == [4, 2, 1, 3, -1]
        index.save(tmp_path / "state")
    assert State.load(tmp_path / "state").contents["replaceable"].tolist() == [4, 2, 1, 3]
    with Index.load(tmp_path / "state", backend=backend) as index:
        learned = index.learn(twins(5, 2, 6, 7, 8, 4))
        assert learned.name.tolist() == [4, 2, 2, 1, 3, 4]
        assert learned.replaced.tolist() == [True, False, True, True, True, True]
        assert index.query(twins(0, 1, 5, 6)).name.tolist() == [0, -1, -1, 2]
        index.protect()
        assert index.store(twins(1)).status[0] == "full"
        index.forget(0)
        assert index.store(twins(1, 2)).replaced.tolist() == [False, True]


@pytest.mark.parametrize("name", CORNERS)
def test_the_rtl_agrees_on_random_operations(name):
    config = IndexConfig(**CORNERS[name], when_full="replace")
    operations = mixed_operations(config, 200, np.random.default_rng(3))
    assert IndexModel(config).run(operations).replaced.sum() > 5
    compare(config, operations=operations, backend="icarus").assert_equal()


class SinglePort(Ram):
    """Like the iCE40's SPRAM, it spoils any read on a clock that writes."""

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = Ram(self.width, self.depth)
        forward(m, self, ram, ("read_address", "write_address", "write_data", "write_enable"))
        spoiled = delay(m, self.write_enable, READ_LATENCY)
        m.d.comb += self.read_data.eq(Mux(spoiled, ~ram.read_data, ram.read_data))
        return m


def test_the_queue_needs_only_one_port(monkeypatch):
    monkeypatch.setattr(name_queue, "Ram", SinglePort)
    config = IndexConfig(**SHAPE | {"names": 8, "engine": "packed"})
    operations = mixed_operations(config, 300, np.random.default_rng(1))
    compare(config, operations=operations, core=IndexCore, backend="icarus").assert_equal()


@pytest.mark.needs_verilator
def test_boxes_follow_the_names_that_replace_others():
    config = IndexConfig(
        regions=2, columns=32, names=256, lanes=4, radius=9, engine="packed", when_full="replace"
    )
    drifting = (np.arange(1500)[:, None] // 20 + np.random.default_rng(0).integers(9, size=(1500, 2))) % 32
    compare(config, learn=drifting, random=4000, backend="verilator").assert_equal()


def test_a_preloaded_core_keeps_its_ages_through_stalls_and_resets():
    state = aged("golden", engine="packed").state()
    compare(state.config, contents=state.contents, random=40, backend="icarus").assert_equal()
    check_core(state.config, contents=state.contents, operations=80)


@pytest.mark.parametrize("name", ["one name", "list"])
def test_the_estimate_knows_the_queue_s_memory(name):
    config = IndexConfig(**CORNERS[name], when_full="replace")
    assert sorted(index_rams(config)) == sorted(rams_in(IndexCore(config)))


def test_a_relabelled_name_keeps_its_age_and_its_protection():
    index = aged("golden", label_bits=1, taught_bit=True)
    taught = index.teach([*twins(0, 4), [4, 5]], 1)
    assert taught.name.tolist() == [0, 4, 4]
    assert (taught.relabelled.tolist(), taught.replaced.tolist()) == ([1, 1, 0], [0, 0, 1])
    assert index.contents()["replaceable"].tolist() == [2, 1, 3, 4]


def test_a_state_moves_with_its_ages_and_one_without_any_is_protected():
    state = aged("golden").state()
    larger = state.moved_to(state.config.changed({"names": 6, "engine": "bitmap"}))
    index = Index(larger.config, contents=larger.contents, backend="golden")
    assert index.store(twins(5, 6, 7)).name.tolist() == [5, 4, 2]
    refusing = Index(state.config, contents=state.contents, backend="golden", when_full="refuse")
    assert refusing.store(twins(5)).status[0] == "full"
    index = Index(state.config, contents=refusing.contents(), backend="golden")
    assert index.store(twins(5)).status[0] == "full"


def test_ages_follow_to_another_kind_of_memory_and_its_keys_do_not(tmp_path):
    aged("golden", regions=1, lanes=4).save(tmp_path / "state")
    Index.load(tmp_path / "state", backend="golden", memory="axi").save(tmp_path / "state")
    index = Index.load(tmp_path / "state", backend="golden", memory="block")
    assert index.oldest(range(4)).name.tolist() == [4, 2, 1, 3]


def test_run_takes_the_operations_and_shows_the_line_that_was_replaced(tmp_path, monkeypatch, capsys):
    def run(options):
        assert main(f"run config --backend golden --format jsonl {options}".split()) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").write_text("[index]\nregions = 2\ncolumns = 9\nnames = 1\nwhen_full = 'replace'")
    (tmp_path / "rows.csv").write_text("1,2\n1,3\n")
    (tmp_path / "ops").write_text('{"op": "oldest", "value": 0}\n{"op": "protect"}\n')
    last = run("--learn rows.csv --save state")[-1]
    assert (last["replaced"], last["line"], last["lines"]) == (True, "1,3", ["1,2"])
    assert [line["name"] for line in run("--load state --ops ops")] == [0, None]


def test_sets_are_sized_with_no_pool_and_with_the_names_that_were_asked_for():
    stores = Operations.of(Op.STORE, [range(row, row + 1 + row % 5) for row in range(30)])
    config, _ = size_index(stores, False, "ulx3s-25f", when_full="replace", names=10)
    assert (config.names, config.replaces) == (10, True)
    stores = Operations.of(Op.STORE, [range(300), *([row] for row in range(40_000))])
    assert not roomy_config(stores, False, {"when_full": "replace"}).pooled


def test_a_replaced_name_is_not_counted_again():
    results = IndexModel(IndexConfig(**SHAPE)).run(Operations.of(Op.STORE, twins(*range(8))))
    assert names_held(None, results).tolist() == [0, 1, 2, 3, 4, 5, 5, 5]


@pytest.mark.parametrize("replaceable", [[1, 1], [5], [-1], [[1]], [0.5]])
def test_a_queue_that_is_not_of_the_saved_names_is_refused(replaceable):
    state = aged("golden").state()
    with pytest.raises(InputError, match="the saved"):
        State(state.config, {**state.contents, "replaceable": np.array(replaceable)})


def test_what_cannot_replace_is_refused():
    with pytest.raises(InputError, match="45 postings; leave out postings"):
        IndexConfig(**SHAPE | {"regions": 1, "postings": 20})
    with pytest.raises(InputError, match="when_full must be 'refuse'"):
        HierarchyConfig([SHAPE])
    with pytest.raises(InputError, match="this index replaces no name"):
        Index(regions=2, columns=2, names=2, backend="golden").protect()
