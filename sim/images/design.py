"""The image design's record."""

from ..base.design import Design
from ..hierarchy.design import inspection
from .interface import ImageRunner
from .stimulus import image_vectors

DESIGN = Design(ImageRunner, image_vectors, inspection)
