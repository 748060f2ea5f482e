"""`Index`, `Hierarchy`, `Images` and `PM` treat configuration, settings and a changed model alike."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from neural_cortex.cli.plots import figure, is_plot
from neural_cortex.golden.designs import DESIGNS
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.sim import PM, Hierarchy, Images, Index

LEVEL = dict(regions=2, columns=4, names=4)
CASES = [
    (Index, LEVEL, dict(regions=9, names=5000), "threshold"),
    (Hierarchy, dict(levels=[LEVEL]), dict(levels=[LEVEL, dict(regions=2, names=2)]), "threshold"),
    (Images, dict(side=24, names=2), dict(preset="paper"), "threshold"),
    (PM, dict(modules=2, inputs=4), dict(inputs=16), "threshold_0"),
]
each_design = pytest.mark.parametrize(("design", "keys", "changes", "setting"), CASES)


@each_design
def test_derived_keys_follow_the_keywords(design, keys, changes, setting):
    config = design(**keys, backend="golden").config
    whole = design(**keys | changes, backend="golden").config
    assert design(config, **changes, backend="golden").config == whole


@each_design
def test_settings_change_together_or_not_at_all(design, keys, changes, setting):
    made = design(**keys, backend="golden")
    made.set(**{setting: 7})
    for wrong in (-1, 1.5, "7", None, 10**9):
        with pytest.raises(InputError, match="whole number from 0 to"):
            made.set(**{setting: wrong})
    with pytest.raises(InputError, match="no run-time setting"):
        made.set(**{setting: 8}, speed=1)
    assert made.settings[setting] == copy.copy(made).settings[setting] == 7


@each_design
def test_the_golden_back_end_runs_the_given_model(design, keys, changes, setting):
    config = design(**keys, backend="golden").config

    class Marked(DESIGNS[config.table].model):
        def contents(self):
            return {**super().contents(), "mark": np.ones(1)}

    made = design(config, backend="golden", model=Marked)
    assert "mark" in made.contents() and "mark" in copy.copy(made).contents()


@pytest.mark.parametrize("mask", [True, [False, True], np.array([True, False]), [1, np.True_]])
def test_operations_refuse_booleans_as_names(mask):
    with pytest.raises(InputError, match="not True and False"):
        Operations.of(Op.FORGET, argument=mask)


def test_two_threads_that_read_lazy_results_share_one_search():
    results, searches = Results(IndexConfig(**LEVEL), np.zeros(1, np.int32)), []
    second_search = threading.Event()

    def search(results):
        searches.append(1)
        if len(searches) > 1:
            second_search.set()
        second_search.wait(0.2)
        results.set_labels(0, 5)

    results.defer(search)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: results.label[0], range(2))) == [5, 5]
    assert searches == [1]


def test_a_jpeg_plot_is_told_from_a_picture(tmp_path):
    with figure(tmp_path / "plot.jpg") as drawing:
        drawing.subplots().plot([0, 1])
    Image.new("RGB", (64, 64), "white").save(tmp_path / "scan.jpg", dpi=(120, 120))
    with (tmp_path / "plot.jpg").open("rb") as plot, (tmp_path / "scan.jpg").open("rb") as scan:
        assert is_plot(plot) and not is_plot(scan)
