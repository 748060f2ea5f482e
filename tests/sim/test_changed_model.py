"""`model=` puts a changed golden model in the place of a design's own."""

import importlib

import pytest

from neural_cortex.golden.designs import DESIGNS
from neural_cortex.golden.hierarchy.config import HierarchyConfig
from neural_cortex.golden.images.config import ImageConfig
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.hdl import designs as hdl_designs
from neural_cortex.hdl.core import Core
from neural_cortex.sim import compare
from neural_cortex.sim.base.runner import CoreRunner
from neural_cortex.sim.designs import design_named

CONFIGS = [
    IndexConfig(regions=2, columns=4, names=4),
    PMConfig(inputs=4, modules=2),
    HierarchyConfig([dict(regions=2, columns=4, names=4)]),
    ImageConfig(side=24, names=2),
]


def changed(config):
    """The design's model, except that it gives wrong answers."""

    class Wrong(DESIGNS[config.table].model):
        def run(self, *arguments, **keywords):
            results = super().run(*arguments, **keywords)
            results.code[:] = 0
            return results

        def learn(self, patterns):
            return ~self.query(patterns) if config.table == "pm" else super().learn(patterns)

    return Wrong


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.table)
def test_the_rtl_is_held_to_the_given_model(config):
    assert compare(config, random=30, model=DESIGNS[config.table].model)
    assert compare(config, random=30, model=changed(config)).mismatch


@pytest.mark.parametrize("table", DESIGNS)
def test_every_layer_has_a_record_for_each_design(table):
    command = importlib.import_module(f"neural_cortex.cli.runs.{table}")
    assert issubclass(hdl_designs.DESIGNS[table].core, Core)
    assert issubclass(design_named(table).runner, CoreRunner)
    assert callable(command.run) and callable(command.compare)
