"""`Monitor`: the sensor monitor on any back end."""

import logging
from collections.abc import Collection
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from neural_cortex.golden.errors import InputError, about
from neural_cortex.golden.files import File
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.model import Readings
from neural_cortex.golden.monitor.units import Units

from ..backends.contract import Progress
from ..backends.resource import exclusive
from ..base.interface import Interface
from .runner import MonitorRunner
from .series import Series, as_series

ROWS_AT_ONCE = 1 << 15

_log = logging.getLogger(__name__)


class Monitor(Interface):
    """Learns what is normal in up to 32 channels, and flags what is new.

    `Monitor.fit` takes measurements in any unit. The constructor gives a blank monitor as the chip is: it
    takes raw counts, and calibrates on the first that it is given.
    """

    _config_type = MonitorConfig
    _runner_type = MonitorRunner
    config: MonitorConfig

    @classmethod
    def fit(
        cls,
        normal_rows: Any,
        config: MonitorConfig | File | None = None,
        *,
        raw: bool = False,
        keep: Collection[str] = (),
        **keywords: Any,
    ) -> Self:
        """A monitor that has calibrated on these rows. Keywords are the constructor's, such as `frozen=True`.

        With `raw`, values go to the core as they are, so that it can later be wired to the same sensor.
        `keep` names columns that are channels, however much they look like times.
        """
        series = _remarked(as_series(normal_rows, keep=[keep] if isinstance(keep, str) else keep))
        shape = dict(zip(("calibration", "channels"), series.values.shape, strict=True))
        for key, size in shape.items():
            if keywords.get(key, size) != size:
                raise InputError(f"fit calibrates on all that it is given, so {key} must be {size:,} here")
        monitor = cls(config, **keywords | shape)
        with ExitStack() as on_failure:
            on_failure.enter_context(monitor)
            monitor.clear()  # A board may have been calibrated before.
            monitor.encoder = choose_units(monitor.config, series, raw=raw).to_json()
            monitor.watch(series)
            on_failure.pop_all()
        return monitor

    @classmethod
    def load(cls, path: File, *, backend: str = "rtl", **keywords: Any) -> Self:
        monitor = super().load(path, backend=backend, **keywords)
        with ExitStack() as on_failure, about(path):
            on_failure.enter_context(monitor)
            Units.from_json(monitor.encoder, monitor.config.channels)
            on_failure.pop_all()
        return monitor

    @property
    def units(self) -> Units:
        """The channels' names, and how their values become counts."""
        return Units.from_json(self.encoder, self.config.channels)

    @exclusive
    def watch(self, rows: Any, *, progress: Progress | None = None) -> Readings:
        """The `.novelty`, `.alarm`, `.causes` and `.cycles` of each row. NaN or None is a gap.

        Rows are an array shaped (rows, channels), a series of one channel, or a table with named columns.
        """
        units = self.units
        series = _remarked(as_series(rows, units.names, by_name=units.are_named))
        if units.outdated and len(series.values):
            units = choose_units(self.config, series._replace(names=units.names, header=units.header))
            self.encoder = units.to_json()
        samples, batches = units.samples(self.config, series.values), []
        for start in range(0, max(len(series.values), 1), ROWS_AT_ONCE):
            batches.append(self._timed(self._runner.watch, samples.rows(start, start + ROWS_AT_ONCE)))
            if progress:
                progress(len(batches[-1].alarm))
        return Readings._make(
            None if each[0] is None else np.concatenate(each) for each in zip(*batches, strict=True)
        )

    @exclusive
    def set(self, **values: Any) -> None:
        """Change `sensitivity`, in percent, or pause the learning with `learning=False`."""
        for name, value in zip(values, self.config.encode_settings(values)[1].tolist(), strict=True):
            self._runner.set(name, value)

    @exclusive
    def clear(self) -> None:
        """Forget what was learned, and calibrate on the next rows. The settings and the channels stay.

        Unless the monitor takes counts, those rows must come in one call, since they give the new units.
        """
        self._runner.clear()
        if not self.units.raw:
            self.encoder = self.units._replace(outdated=True).to_json()


def choose_units(config: MonitorConfig, series: Series, *, raw: bool = False) -> Units:
    """For a series that begins with the calibration."""
    if len(series.values) < config.calibration:
        raise InputError(
            f"there are only {len(series.values):,} rows, and the calibration takes {config.calibration:,}"
        )
    fitted = Units.fit(series.names, series.values[: config.calibration], config.sample_bits)
    return (Units.of_counts(series.names) if raw else fitted)._replace(header=series.header)


def _remarked(series: Series) -> Series:
    for remark in series.remarks:
        _log.warning(remark)
    return series._replace(remarks=())
