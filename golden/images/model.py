"""The golden model of an image design: its preset's extractor, then its hierarchy."""

from ..config import Contents
from ..hierarchy.model import HierarchyModel
from ..hierarchy.steps import ForwardPass, Step
from ..index.operations import Results
from .config import ImageConfig
from .rings import ring_codes
from .sketch import sketch

EXTRACTORS = {"compact": sketch, "paper": ring_codes}


class ImageModel(HierarchyModel):
    config: ImageConfig

    def __init__(self, config: ImageConfig, contents: Contents | None = None) -> None:
        self._extract = EXTRACTORS[config.preset]
        super().__init__(config, contents)

    def run(self, step: Step) -> Results:
        if isinstance(step, ForwardPass):
            step = ForwardPass(step.op, self._extract(step.inputs))
        return super().run(step)
