"""An image design's steps as command words. Its results are a hierarchy's."""

import numpy as np

from ..hierarchy import words as hierarchy_words
from ..hierarchy.steps import ForwardPass, Step
from ..layout import Words
from .config import ImageConfig


def encode_step(config: ImageConfig, step: Step) -> Words:
    if not isinstance(step, ForwardPass):
        return hierarchy_words.encode_step(config, step)
    pixels = np.packbits(step.inputs.reshape(-1), bitorder="little").view("<u4")
    last = np.arange(len(pixels)) % config.beats == config.beats - 1
    return config.command_layout.pack(len(pixels), {"op": step.op, "pixels": pixels, "last": last})
