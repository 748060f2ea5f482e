"""The sensor monitor's figures, at its default settings, except that `endurance` has a small memory.

python benchmarks/monitor.py series --nab DIR --skab DIR [--rtl]
python benchmarks/monitor.py noise | faults | shifts | endurance | boards

Each folder holds tables with a last column `anomaly`. NAB's numbers its windows from 1, and SKAB's is 0 or 1.
"""

import argparse
import contextlib
import copy
import io
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

from neural_cortex.cli.readers.series import read_series
from neural_cortex.golden.designs import load_config
from neural_cortex.hdl.boards.build import build
from neural_cortex.hdl.monitor.cycles import sample_cycles
from neural_cortex.sim import Monitor
from neural_cortex.sim.monitor import signals

EXAMPLES = Path(__file__).parent.parent / "examples"
FALSE_ALARM_COST = 0.11
SKAB_CALIBRATION = 400


def labelled_series(folder):
    for path in sorted(Path(folder).glob("*.csv*")):
        with contextlib.redirect_stderr(io.StringIO()):
            values = read_series(path).values
        yield values[:, :-1], values[:, -1].astype(int)


def watched(values, calibration, rtl, **keys):
    """The alarms after the calibration. The RTL is saved and loaded halfway, and must agree on every row."""
    expected = Monitor.fit(values[:calibration], backend="golden", **keys).watch(values[calibration:])
    if rtl:
        first, second = np.array_split(values[calibration:], 2)
        with tempfile.TemporaryDirectory() as folder:
            with Monitor.fit(values[:calibration], **keys) as monitor:
                before = monitor.watch(first)
                monitor.save(Path(folder, "state"))
            with Monitor.load(Path(folder, "state")) as monitor:
                after = monitor.watch(second)
        for field in ("novelty", "alarm", "causes"):
            found = np.append(getattr(before, field), getattr(after, field))
            assert np.array_equal(found, getattr(expected, field))
    return expected.alarm


def nab_points(alarms, windows):
    """NAB's standard profile: a window's first alarm earns up to 1, and a window with none costs 1."""

    def worth(lateness):
        return -np.tanh(2.5 * lateness) if lateness <= 3 else -1

    spans = [np.flatnonzero(windows == number)[[0, -1]] for number in range(1, windows.max() + 1)]
    points = 0.0
    for first, last in spans:
        within = alarms[(first <= alarms) & (alarms <= last)]
        points += worth((within[0] - last - 1) / (last - first + 1)) / worth(-1) if len(within) else -1
    for row in alarms[windows[alarms] == 0]:
        since = [(row - last) / (last - first) for first, last in spans if last < row]
        points += FALSE_ALARM_COST * (worth(since[-1]) if since else -1)
    return points, len(spans)


def series(arguments):
    scores, rows = [], 0
    for values, windows in labelled_series(arguments.nab):
        calibration, rows = min(len(values) * 15 // 100, 750), rows + len(values)
        scores.append(
            nab_points(calibration + np.flatnonzero(watched(values, calibration, arguments.rtl)), windows)
        )
    points, windows = np.sum(scores, axis=0)
    print(f"NAB, {len(scores)} series, {rows:,} rows: {50 * (points + windows) / windows:.1f}")
    runs = [
        (watched(values, SKAB_CALIBRATION, arguments.rtl, frozen=True), labels[SKAB_CALIBRATION:] > 0)
        for values, labels in labelled_series(arguments.skab)
    ]
    alarm, faulty = map(np.concatenate, zip(*runs, strict=True))
    f1 = 2 * (alarm & faulty).sum() / (alarm.sum() + faulty.sum())
    rows = len(alarm) + len(runs) * SKAB_CALIBRATION
    print(f"SKAB, {len(runs)} runs, {rows:,} rows: F1 {f1:.3f}, false alarms {alarm[~faulty].mean():.1%}")


def noise(_):
    for channels, window in ((1, 1), (1, 32), (8, 1)):
        for frozen in (False, True):
            values = np.random.default_rng(2027).normal(size=(1_001_000, channels))
            monitor = Monitor.fit(values[:1000], backend="golden", frozen=frozen, window=window)
            start = time.process_time()
            alarms = monitor.watch(values[1000:]).alarm.sum()
            rate = 1e6 / (time.process_time() - start)
            print(f"{channels=} {window=} {frozen=}: {alarms} alarms in a million rows, {rate:,.0f} rows/s")


def faults(_):
    for frozen, window in itertools.product((False, True), (1, signals.PERIOD)):
        caught, strays = {}, 0
        for seed in range(100):
            pump, start = signals.faulty_pump(seed), signals.CALIBRATION
            monitor = Monitor.fit(pump.pressure[:start], backend="golden", frozen=frozen, window=window)
            alarm = monitor.watch(pump.pressure[start:]).alarm
            for fault, row in pump.faults.items():
                caught[fault] = caught.get(fault, 0) + int(alarm[row - start :][: 2 * signals.PERIOD].any())
                alarm[row - start :][: 5 * signals.PERIOD] = False
            strays += alarm.sum()
        print(f"{window=} {frozen=}: in 100 seeds {caught}, and {strays} other alarms")


def shifts(_):
    """The least lasting shift of one channel among others, all Gaussian noise, that raises the alarm."""
    sizes = np.round(2 ** np.arange(-2, 8, 0.25), 1)
    for channels, frozen in itertools.product((1, 8, 32), (False, True)):
        least = []
        for seed in range(9):
            values = np.random.default_rng(seed).normal(size=(1050, channels))
            calibrated = Monitor.fit(values[:1000], backend="golden", frozen=frozen)
            for size in sizes:
                if copy.deepcopy(calibrated).watch(values[1000:] + size * np.eye(channels)[0]).alarm.any():
                    least.append(size)
                    break
            else:
                least.append(np.inf)
        print(f"{channels=} {frozen=}: {np.median(least):g} standard deviations, within 50 rows")


def wandering(rng, first, rows, channels):
    """Slow swings and noise, which keep every view's memory full and changing."""
    periods = 97 * 1.618 ** np.arange(channels)
    return 6 * np.sin(np.arange(first, first + rows)[:, None] / periods) + rng.normal(size=(rows, channels))


def endurance(_):
    rng, stretch = np.random.default_rng(0), 1_000_000
    with Monitor.fit(wandering(rng, 0, 200, 2), names=32, lanes=8) as monitor:
        views, calibrated, clocks = [view.name for view in monitor.config.views], monitor.contents(), []
        for first in range(200, 10 * stretch, stretch):
            clocks.append(monitor.watch(wandering(rng, first, stretch, 2)).cycles.mean())
        ended = monitor.contents()
    print(f"clocks a sample, by the million, on {monitor.backend}:", *np.round(clocks, 2))
    for view in views:
        before, after, kept = (
            calibrated[f"{view}_patterns"],
            ended[f"{view}_patterns"],
            calibrated[f"{view}_protected"].item(),
        )
        print(
            f"{view}: {len(after)} names used; {(before[:kept] == after[:kept]).all(1).sum()} of {kept} kept"
        )


def boards(_):
    for example, board, clock_mhz in (("icebreaker", "icebreaker", 30), ("25f", "ulx3s-25f", 120)):
        config = load_config(EXAMPLES / f"monitor-{example}.toml")
        with tempfile.TemporaryDirectory() as folder:
            print(build(config, board, folder, clock_mhz=clock_mhz))
        # Values of every size fill even one channel's memory, so the last rows are the slowest kind.
        rng = np.random.default_rng(0)
        usual = wandering(rng, 0, config.calibration + 2000, config.channels)
        extreme = rng.normal(size=(20_000, config.channels)) * 2.0 ** rng.integers(18, size=(20_000, 1))
        with Monitor.fit(usual[: config.calibration], config) as monitor:
            fresh = monitor.watch(usual[config.calibration :]).cycles.mean()
            wild = monitor.watch(np.repeat(extreme[:500], 40, axis=0) + extreme).cycles[-2000:].mean()
            full = monitor.watch(usual).cycles[-1000:].mean()
        print(f"clocks a sample: {fresh:.0f} at first, {wild:.0f} on wild values, {full:.0f} after them")
        print(f"estimated with a full memory: {sample_cycles(config)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    figures = {each.__name__: each for each in (series, noise, faults, shifts, endurance, boards)}
    parser.add_argument("figure", choices=figures)
    parser.add_argument("--nab", metavar="DIR")
    parser.add_argument("--skab", metavar="DIR")
    parser.add_argument(
        "--rtl", action="store_true", help="also check the RTL against the model on every row"
    )
    arguments = parser.parse_args()
    if arguments.figure == "series" and not (arguments.nab and arguments.skab):
        parser.error("series needs --nab and --skab")
    figures[arguments.figure](arguments)


if __name__ == "__main__":
    main()
