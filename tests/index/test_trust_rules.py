"""The taught bit and the witnesses, by examples small enough to check by hand."""

import numpy as np
import pytest

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.sim import Index
from neural_cortex.sim.index.stimulus import random_operations
from neural_cortex.sim.index.usage import names_held

SHAPE = dict(regions=3, columns=9, names=8, radius=2, label_bits=2, threshold=50)
ROW, NEAR = [4, None, 4], [4, None, 5]


@pytest.fixture(params=["golden", "icarus"])
def backend(request):
    return request.param


@pytest.mark.parametrize("engine", ["list", "packed"])
def test_teach_overrules_more_copies_than_vote_even_in_a_full_index(backend, engine):
    with Index(**SHAPE, top_k=3, taught_bit=True, engine=engine, backend=backend) as index:
        index.store([[4, 4, 4], *[ROW] * 7], 1)
        for label in (2, 3, 1):
            taught = index.teach([ROW], label)
            assert (taught.status[0], taught.name[0], taught.relabelled[0]) == ("stored", 1, True)
            found = index.query([ROW, NEAR])
            assert (found.status[0], found.label.tolist()) == ("identified", [label, 1])
            assert found.taught.tolist() == [1, 0]
        assert index.contents()["taught"].tolist() == [0, 1, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "keys", [{}, {"rank": "jaccard", "margin": 20}, {"regions": 1, "radius": 0, "context_bits": 1}], ids=str
)
def test_whatever_came_before_a_pattern_gets_the_label_that_it_was_just_taught(keys):
    config = IndexConfig(**SHAPE | {"columns": 3, "names": 30, "top_k": 5, "taught_bit": True} | keys)
    given = random_operations(config, 1500)
    operations = given[np.repeat(np.arange(len(given)), 1 + (given.op == Op.TEACH))]
    lessons = np.flatnonzero(operations.op == Op.TEACH)[::2]
    operations.op[lessons + 1] = Op.QUERY
    results = IndexModel(config).run(operations)
    taken = lessons[np.isin(results.status[lessons], ("stored", "identified"))]
    assert results.relabelled.sum() > 5
    assert np.array_equal(results.label[taken + 1], operations.label[taken])


def test_a_copy_that_was_only_stored_is_outvoted(backend):
    with Index(**SHAPE, top_k=3, taught_bit=True, backend=backend) as index:
        index.store([ROW] * 3, [2, 1, 1])
        assert index.query([ROW]).label[0] == 1


def test_read_and_restore_carry_what_was_taught(backend):
    with Index(**SHAPE, top_k=5, taught_bit=True, backend=backend) as index:
        index.store([NEAR] * 5, 1)
        name = index.teach([ROW], 2).name
        read = index.read(name)
        for taught, label in ((0, 1), (read.taught, 2)):
            index.forget(name)
            index.restore(name, read.features, read.label, taught=taught)
            assert index.query([ROW]).label[0] == label


@pytest.mark.parametrize("top_k", [1, 3, 7])
def test_witnesses_give_the_same_status_whatever_top_k(backend, top_k):
    with Index(**SHAPE, top_k=top_k, witnesses=5, quorum=4, backend=backend) as index:
        index.store([[4, 4, 4], [4, 4, 4], [4, 4, 5], [4, 4, 6], [4, 5, 6], [5, 5, 6]], [1, 1, 3, 1, 2, 1])
        found = index.query([[4, 4, 4]])
        assert (found.status[0], found.label[0], found.agreement[0], found.rival[0]) == ("uncertain", 1, 3, 3)
        index.set(quorum=3, **({"top_k": 1} if top_k > 1 else {}))
        assert index.query([[4, 4, 4]]).status[0] == "identified"


def test_a_relabelled_name_is_not_counted_again():
    lessons = Operations.of(Op.TEACH, [ROW, ROW, NEAR, ROW], label=[1, 2, 3, 2])
    results = IndexModel(IndexConfig(**SHAPE, taught_bit=True)).run(lessons)
    assert names_held(None, results).tolist() == [0, 1, 1, 2]


def test_a_deferred_search_sees_the_labels_from_before_a_teach():
    model = IndexModel(IndexConfig(**SHAPE, taught_bit=True))
    learned = model.run(Operations.of(Op.LEARN, [ROW] * 40, label=1))
    model.run(Operations.of(Op.TEACH, [ROW], label=2))
    assert set(learned.label[1:]) == {1} and not learned.taught.any()
    assert model.run(Operations.of(Op.LEARN, [ROW])).label[0] == 2


def test_what_was_taught_is_never_dropped_quietly(tmp_path):
    index = Index(**SHAPE, taught_bit=True, backend="golden")
    index.teach([ROW], 1)
    index.save(tmp_path / "state")
    with pytest.raises(InputError, match="1 of the saved names were taught"):
        Index.load(tmp_path / "state", backend="golden", taught_bit=False)
    with pytest.raises(InputError, match="taught_bit is false"):
        Index(**SHAPE, backend="golden").restore(0, [ROW], taught=np.ones(1, int))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"taught_bit": True, "label_bits": 0}, "taught_bit needs labels"),
        ({"witnesses": 3, "label_bits": 0}, "witnesses needs labels"),
        ({"witnesses": 3, "quorum": 4}, "quorum must be"),
    ],
)
def test_keys_that_make_no_sense_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        IndexConfig(**SHAPE | keys)


def test_the_options_leave_no_trace_when_off():
    config = IndexConfig(**SHAPE)
    fields = {field.name for field in (*config.command_layout.fields, *config.result_layout.fields)}
    assert not {"taught", "agreement", "rival", "taught_bit", "witnesses", "quorum"} & {
        *fields,
        *config.to_table(),
    }
