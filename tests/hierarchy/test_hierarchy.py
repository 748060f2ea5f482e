import json
from pathlib import Path

import numpy as np
import pytest

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import config_to_toml, load_config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.hierarchy.config import HierarchyConfig
from neural_cortex.golden.hierarchy.model import HierarchyModel
from neural_cortex.golden.hierarchy.steps import Direct, ForwardPass, Nested
from neural_cortex.golden.hierarchy.words import encode_step
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.operations import Operations
from neural_cortex.hdl.designs import make_core
from neural_cortex.sim import Hierarchy, Index, compare
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.designs import vectors

CONFIG = HierarchyConfig(
    [
        {"regions": 4, "columns": 6, "names": 12, "threshold": 100},
        {"regions": 3, "names": 10, "threshold": 60},
        {"regions": 1, "max_features": 4, "names": 6, "top_k": 2, "threshold": 50},
    ]
)
A, B, C, D, NEW = [0, 1], [2, 3, 4], [5], [1, 1, 1, 1], [4, 4]
FIRST, SECOND = [[A, B, C], [C, D]], [[C, D], [B, A]]


@pytest.fixture(params=["golden", pytest.param("rtl", marks=pytest.mark.needs_compiler)])
def hierarchy(request):
    with Hierarchy(CONFIG, backend=request.param) as opened:
        yield opened


def test_each_level_names_what_is_new_to_it(hierarchy):
    learned = hierarchy.learn([FIRST, SECOND, FIRST[::-1]])
    assert learned.status.tolist() == ["stored", "stored", "identified"]
    assert learned.name.tolist() == [0, 1, 0]
    assert hierarchy.read([0, 1], level=0).features == [[0, 1, None, None], [2, 3, 4, None]]
    assert hierarchy.read([0, 1, 2], level=1).features == [[0, 1, 2], [2, 3, None], [1, 0, None]]
    assert hierarchy.read([0, 1]).features == [[0, 1], [1, 2]]


def test_a_query_forgives_an_unknown_part_and_learns_nothing(hierarchy):
    hierarchy.learn([FIRST, SECOND])
    found = hierarchy.query([[[A, NEW, C], [C, D]], [[NEW], [NEW, NEW]], []])
    assert found.status.tolist() == ["identified", "unknown", "unknown"]
    assert found.match_scores.tolist() == [[2, 1], [0, 0], [0, 0]]
    assert hierarchy.read(4, level=0).status == "invalid"


def test_unknown_parts_count_in_the_size(hierarchy):
    hierarchy.learn([FIRST])
    hierarchy.set(threshold=60, accept="query")
    found = hierarchy.query([[*FIRST, [NEW]], [*FIRST, [NEW], [NEW]]])
    assert found.status.tolist() == ["identified", "unknown"]


def test_a_refused_part_keeps_the_whole_from_being_stored(hierarchy):
    words = [[first, second] for first in range(4) for second in range(3)]
    hierarchy.learn([[words[:3], words[3:6], words[6:9], words[9:]]])
    refused = hierarchy.learn([[[NEW]], [[[0, 6]]], [[[]]], [[A]], [[A] * 4]])
    assert refused.status.tolist() == ["full", "invalid", "invalid", "stored", "invalid"]
    assert refused.name[3] == 1


def test_forget_frees_a_top_name_and_clear_every_level(hierarchy):
    hierarchy.learn([FIRST, SECOND])
    hierarchy.forget(0)
    assert hierarchy.learn([[[A]]]).name == 0
    assert hierarchy.clear().status == "done"
    assert [hierarchy.read(0, level).status[0] for level in range(3)] == ["invalid"] * 3


@pytest.mark.needs_compiler
@pytest.mark.parametrize(("saver", "loader"), [("rtl", "golden"), ("golden", "rtl")])
def test_state_moves_between_back_ends(tmp_path, saver, loader):
    with Hierarchy(CONFIG, backend=saver) as before:
        before.learn([FIRST, SECOND])
        before.set(level=1, threshold=100)
        before.save(tmp_path / "state")
        contents = before.contents()
    with Hierarchy.load(tmp_path / "state", backend=loader) as after:
        np.testing.assert_equal(dict(after.contents()), dict(contents))
        assert after.query([[[A, NEW, C], [C, D]]]).score == 1  # the first sentence is no longer forgiven
        assert after.learn([SECOND, [[NEW]]]).name.tolist() == [1, 2]


def test_the_model_equals_plain_indexes_taken_one_part_at_a_time():
    indexes = [Index(level, backend="golden") for level in CONFIG.levels]

    def climb(op, pattern, level):
        """The pattern's status and name, and whether any level below was full."""
        starved = False
        if level:
            parts = [climb("query" if op == "query" else "learn", part, level - 1) for part in pattern]
            starved = any(status == "full" for status, _ in parts)
            first, end = CONFIG.levels[level - 1].names, CONFIG.levels[level].columns
            spares = iter(list(range(first, end)) * len(parts))
            pattern = [next(spares) if status == "unknown" else name for status, name in parts]
        found = getattr(indexes[level], op)([pattern])
        return "full" if starved else found.status[0], int(found.name[0])

    rng, model, seen = np.random.default_rng(0), Hierarchy(CONFIG, backend="golden"), set()
    words = rng.integers(0, 6, (14, 3)).tolist()
    sentences = [[words[word] for word in rng.integers(0, 2 + n, 3)] for n in range(13)]
    for step in range(120):
        op = rng.choice(["query", "learn", "store"], p=(0.7, 0.25, 0.05))
        batch = [
            [sentences[n] for n in rng.integers(0, 2 + step // 10, rng.integers(1, 4))] for _ in range(2)
        ]
        found = getattr(model, op)(batch)
        assert list(zip(found.status, found.name, strict=True)) == [climb(op, each, 2) for each in batch]
        seen.update(found.status)
    assert seen == {"identified", "unknown", "stored", "full"}


@pytest.mark.needs_compiler
def test_the_rtl_agrees_on_random_operations():
    results = CONFIG.result_layout.unpack(vectors(CONFIG, 2000, 0).results)
    assert set(results["status"][results["last"] == 1]) == set(Status) - {Status.UNCERTAIN, Status.FAULT}
    compare(CONFIG, random=2000).assert_equal()


def test_the_streams_survive_stalls_and_resets():
    check_core(CONFIG, operations=30)


@pytest.mark.needs_compiler
def test_a_broken_off_operation_or_a_missing_level_is_invalid():
    layout = CONFIG.command_layout
    store = encode_step(CONFIG, ForwardPass(Op.STORE, Nested.of([FIRST], 3)))
    broken_off = np.concatenate([store[:3], layout.pack(1, {"op": 31, "last": 1})])
    too_deep = layout.pack(1, {"op": Op.SET_THRESHOLD, "depth": 3, "last": 1, "empty": 1})
    with open_backend("rtl", make_core(CONFIG)) as rtl:
        results = CONFIG.result_layout.unpack(
            rtl.exchange(np.concatenate([broken_off, too_deep, store])).words
        )
    assert results["status"].tolist() == [Status.INVALID, Status.INVALID, Status.STORED]
    assert results["name"].tolist() == [0, 0, 0]


def test_any_depth_learns():
    levels = [{"regions": 2, "columns": 2, "names": 4}] + [{"regions": 2, "names": 200}] * 7
    patterns = np.random.default_rng(0).integers(0, 2, (2,) * 9)
    deep = Hierarchy(levels=levels, backend="golden")
    assert deep.learn(patterns).name.tolist() == [0, 1]
    assert deep.query(patterns[::-1]).name.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("upper", "message"),
    [
        ({"regions": 1, "names": 2, "columns": 4}, "level 1: columns must be more than the 4 names"),
        ({"regions": 1, "nmes": 2}, "level 1: .* did you mean 'names'"),
        ({"regions": 2, "names": 2, "engine": "bitmap"}, "level 1: .* list engine"),
        (3, "level 1: a level is a table"),
    ],
)
def test_a_bad_level_is_named(upper, message):
    with pytest.raises(InputError, match=message):
        HierarchyConfig([{"regions": 2, "columns": 2, "names": 4}, upper])


@pytest.mark.parametrize("patterns", [[A], FIRST, [[FIRST]], ["text"], 3])
def test_patterns_of_the_wrong_depth_are_refused(patterns):
    with pytest.raises(InputError):
        Hierarchy(CONFIG, backend="golden").learn(patterns)


def test_the_example_survives_a_round_trip(tmp_path):
    config = load_config(Path(__file__).parents[2] / "examples" / "hierarchy.toml")
    (tmp_path / "again.toml").write_text(config_to_toml(config))
    assert load_config(tmp_path / "again.toml") == config
    assert [level.columns for level in config.levels] == [26, 257, 72]


@pytest.mark.needs_compiler
def test_run_and_compare_take_nested_operations(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("h.toml").write_text(config_to_toml(CONFIG))
    operations = [
        {"op": "learn", "features": FIRST},
        {"op": "read", "name": 0},
        {"op": "query", "features": FIRST},
    ]
    Path("ops.jsonl").write_text("\n".join(map(json.dumps, operations)))
    Path("more.jsonl").write_text(json.dumps(SECOND))
    assert main(["run", "h.toml", "--ops", "ops.jsonl", "--format", "jsonl", "--save", "state"]) == 0
    assert (
        main(["run", "--load", "state", "--learn", "more.jsonl", "--format", "jsonl", "--backend", "golden"])
        == 0
    )
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["status"], line["name"]) for line in lines] == [
        ("stored", 0),
        ("done", None),
        ("identified", 0),
        ("stored", 1),
    ]
    assert lines[1]["features"] == [0, 1]
    assert main(["compare", "h.toml", "--ops", "ops.jsonl"]) == 0

    Path("more.jsonl").write_text(f"{SECOND}\n{A}")
    assert main(["run", "h.toml", "--learn", "more.jsonl"]) == 2
    assert "more.jsonl, line 2" in capsys.readouterr().err


def test_a_name_is_kept_while_the_level_above_uses_it(hierarchy):
    hierarchy.learn([FIRST, [[NEW]]])  # the words A to D are 0 to 3, and NEW is 4
    assert hierarchy.forget([0, 3, 4], level=0).status.tolist() == ["invalid"] * 3
    assert hierarchy.forget([0, 1, 2], level=1).status.tolist() == ["invalid"] * 3
    assert hierarchy.query([FIRST]).name == 0
    assert [hierarchy.forget(*each).status[0] for each in ((0, 2), (1, 1))] == ["done", "done"]
    assert hierarchy.forget([2, 3], level=0).status.tolist() == ["invalid", "done"]  # A, B, C is still held
    with pytest.raises(InputError, match="never on one alone"):
        hierarchy.run(Direct(0, Operations.of(Op.CLEAR)))


@pytest.mark.needs_compiler
def test_random_operations_forget_used_and_unused_names(monkeypatch):
    config = HierarchyConfig(
        [
            {"regions": 2, "columns": 4, "names": 12},
            {"regions": 5, "max_features": 2, "names": 4, "radius": 1, "rank": "jaccard"},
        ]
    )
    compare(config, random=1000).assert_equal()
    monkeypatch.setattr(HierarchyModel, "_sparing_used_names", lambda self, step: step.operations)
    assert not compare(config, random=300) and not compare(CONFIG, random=300)


@pytest.mark.needs_compiler
def test_a_lower_forget_that_is_broken_off_changes_nothing():
    layout = CONFIG.command_layout
    forget = {"op": Op.FORGET, "depth": 1, "empty": 1}
    ones = layout.pack(1, {field.name: (1 << field.width) - 1 for field in layout.fields})
    commands = [
        encode_step(CONFIG, ForwardPass(Op.STORE, Nested.of([FIRST], 3))),
        layout.pack(1, forget | {"depth": 0, "last": 1}),
        layout.pack(1, forget),
        ones,
        layout.pack(2, forget | {"last": [0, 1]}),
    ]
    with open_backend("rtl", make_core(CONFIG)) as rtl:
        results = CONFIG.result_layout.unpack(rtl.exchange(np.concatenate(commands)).words)
    assert results["status"].tolist() == [Status.STORED, Status.DONE, Status.INVALID, Status.DONE]
