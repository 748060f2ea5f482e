"""Choosing a classifier's encoder and configuration from its training data alone."""

from .examples import Examples
from .recipe import Choices
from .search import Design, choose_design

__all__ = ["Choices", "Design", "Examples", "choose_design"]
