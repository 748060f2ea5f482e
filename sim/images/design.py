"""The image design's record."""

from ..base.design import Design
from ..hierarchy.design import inspection
from ..hierarchy.runner import HierarchyRunner
from .stimulus import image_vectors

DESIGN = Design(HierarchyRunner, image_vectors, inspection)
