"""Choosing a classifier's encoder and configuration from its training data alone."""

from .design import Design, Rehearsal, choose_design
from .examples import Examples
from .recipe import Choices

__all__ = ["Choices", "Design", "Examples", "Rehearsal", "choose_design"]
