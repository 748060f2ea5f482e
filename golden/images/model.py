"""The golden model of an image design: its preset's extractor, then its hierarchy."""

from typing import Any

from ..hierarchy.model import HierarchyModel
from ..index.codes import Op
from ..index.operations import Results
from .config import ImageConfig
from .rings import ring_codes
from .sketch import sketch

EXTRACTORS = {"compact": sketch, "paper": ring_codes}


class ImageModel(HierarchyModel):
    config: ImageConfig

    def _forward(self, op: Op, inputs: Any) -> Results:
        return super()._forward(op, EXTRACTORS[self.config.preset](inputs))
