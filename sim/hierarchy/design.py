"""The hierarchy's record."""

from neural_cortex.golden.config import Contents
from neural_cortex.golden.hierarchy.contents import split_levels
from neural_cortex.golden.hierarchy.model import HierarchyModel
from neural_cortex.golden.hierarchy.words import addressed, repacked

from ..base.design import Design
from ..base.vectors import Vectors
from ..index.inspection import listing
from .runner import HierarchyRunner
from .stimulus import hierarchy_vectors


def inspection(model: HierarchyModel, contents: Contents) -> Vectors:
    config, parts = model.config, []
    for number, (level, held) in enumerate(zip(model.levels, split_levels(contents), strict=True)):
        commands, results = listing(level, held)
        results = repacked(results, level.config.result_layout, config.result_layout)
        parts.append(Vectors(addressed(config, number, commands), results))
    return Vectors.joined(config, parts)


DESIGN = Design(HierarchyRunner, hierarchy_vectors, inspection)
