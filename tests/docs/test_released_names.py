"""Every import path, method and argument that the manual of 0.1.0 showed is still there."""

import inspect
import pkgutil

import pytest

from neural_cortex.sim import PM, Index
from neural_cortex.sim.pm.patterns import pairs

# Each name is relative to `neural_cortex`, and is followed by the arguments that were shown as keywords.
SHOWN = """
cli.readers.pictures:read_folder
golden.designs:load_config
golden.encoders:WordEncoder
golden.encoders:WordEncoder.encode learn columns
golden.errors:InputError
golden.errors:RunError
golden.index.config:IndexConfig regions columns names lanes
golden.index.operations:Operations
hdl.axi:AxiCore
hdl.boards.build:build clock_mhz
hdl.core:Core patience
hdl.designs:make_core
hdl.estimate:estimate_resources
hdl.estimate:names_that_fit
hdl.index.core:IndexCore
hdl.netlist:to_rtlil
hdl.netlist:to_verilog
sim:compare store learn query operations random seed backend core verilog waves contents
sim:Classifier.fit backend
sim:Classifier.learn
sim:Classifier.load backend
sim:Classifier.predict
sim:Classifier.save
sim:Hierarchy levels backend
sim:Hierarchy.clear
sim:Hierarchy.forget level
sim:Hierarchy.learn
sim:Hierarchy.load
sim:Hierarchy.query
sim:Hierarchy.read level
sim:Hierarchy.save
sim:Hierarchy.set level threshold
sim:Hierarchy.store
sim:Images preset backend
sim:Images.query
sim:Images.store
sim:Index config backend core waves contents
sim:Index.clear
sim:Index.close
sim:Index.column region feature
sim:Index.contents
sim:Index.forget names
sim:Index.learn patterns labels context
sim:Index.load backend names engine
sim:Index.query patterns context
sim:Index.read names
sim:Index.restore names patterns labels context
sim:Index.run operations
sim:Index.save
sim:Index.scores
sim:Index.set threshold
sim:Index.store patterns labels context
sim:Index.teach patterns labels context
sim:NeuralCortexClassifier backend
sim:NeuralCortexClassifier.fit
sim:NeuralCortexClassifier.partial_fit
sim:NeuralCortexClassifier.score
sim:PM seed backend rule check
sim:PM.enable module enabled level
sim:PM.learn patterns level
sim:PM.load backend
sim:PM.query patterns level
sim:PM.read_weights level
sim:PM.save
sim:PM.set learning
sim:PM.train patterns epochs order
sim:PM.write_weights weights level
sim.backends:open_backend
sim.backends.verilator:VerilatorBackend coverage
sim.benches:check_core operations seed core
sim.delivery:write_verilog name bus
sim.designs:vectors count seed
sim.images.stimulus:random_pictures
sim.pm.experiments:run_experiment seeds order
sim.pm.patterns:pairs
sim.sweep:Grid axes boards steps
sim.sweep:run_sweep
sim.testbench:Driver idle stall command result
sim.testbench:Driver.exchange
sim.testbench:Driver.reset
sim.testbench:IndexScoreboard clock
sim.testbench:Scoreboard.expect
sim.testbench:Scoreboard.finish
sim.testbench:run_bench simulator
"""


@pytest.mark.parametrize("line", SHOWN.strip().splitlines(), ids=lambda line: line.split()[0])
def test_the_name_resolves_and_takes_its_keywords(line):
    name, *keywords = line.split()
    found = pkgutil.resolve_name(f"neural_cortex.{name}")
    assert callable(found)
    if keywords:
        # Amaranth's metaclass hides the signature of a component's constructor.
        function = found.__init__ if inspect.isclass(found) else found
        inspect.signature(function).bind_partial(**dict.fromkeys(keywords))


def test_the_attributes_that_were_shown_exist():
    index = Index(regions=2, columns=4, names=4, backend="golden")
    pm = PM(modules=8, inputs=4, seed=1, backend="golden")
    shown = [
        (index, "config settings"),
        (index.store([[1, 2]]), "status code name score match_names match_scores label"),
        (index.read(0), "features context cycles records"),
        (pm, "settings cycles"),
        (pm.train(pairs(), epochs=1), "weights strength locked enabled fires pictures at"),
    ]
    assert [name for thing, names in shown for name in names.split() if not hasattr(thing, name)] == []
