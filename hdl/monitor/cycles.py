"""The clocks that a monitor takes. They need no Amaranth, so the estimates share them."""

from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.views import View

_LEVEL_CLOCKS, _FARTHEST_LEVEL_CLOCKS = 8, 20
_GATHERING_CLOCKS = 7
_SEARCH_CLOCKS = 19
"""Besides its rows, and the depth of its trees of adders and comparators."""
_SCALE_CLOCKS = 80
_SPARE_CLOCKS = 256


def _search_cycles(config: MonitorConfig, view: View) -> int:
    depth = (max(config.regions, 2) - 1).bit_length() + (config.lanes - 1).bit_length()
    return view.names // config.lanes + depth + _SEARCH_CLOCKS


def sample_cycles(config: MonitorConfig) -> int:
    """For samples offered back to back to a full memory, with values near the calibrated range."""
    searches = [view for view in config.views for _ in range(2 if view.lag and not config.frozen else 1)]
    levelling = _LEVEL_CLOCKS * config.channels * len(config.views)
    gathering = [view.regions + _GATHERING_CLOCKS for view in searches]
    searching = [_search_cycles(config, view) for view in searches]
    # The levels wait while the patterns are gathered, and each pattern waits for the search before the last.
    tapping = levelling + sum(gathering[:2]) + sum(map(max, gathering[2:], searching))
    return max(tapping, sum(searching))


def most_cycles(config: MonitorConfig) -> int:
    """A bound on any operation: the last sample of the calibration, which goes twice through the buffer."""
    values = config.channels * len(config.views)
    searching = sum(view.regions + _GATHERING_CLOCKS + _search_cycles(config, view) for view in config.views)
    row = 2 * (_FARTHEST_LEVEL_CLOCKS * values + searching)
    return config.calibration * row + _SCALE_CLOCKS * values + _SPARE_CLOCKS
