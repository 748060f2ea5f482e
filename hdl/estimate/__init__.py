"""What a configuration will need and how fast it will be, in a second or so and without synthesis."""

from .capacity import blocks_needed, names_that_fit, with_names
from .resources import check_fit, estimate_resources

__all__ = ["blocks_needed", "check_fit", "estimate_resources", "names_that_fit", "with_names"]
