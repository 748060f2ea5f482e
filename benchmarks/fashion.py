"""Fashion-MNIST from its 784 pixels: fit with the defaults, simulate the classifier block, and route it.

python benchmarks/fashion.py [--data DIR] [--load STATE] [--no-route] [-o DIR]

The pictures are by Zalando Research. Debian has them as dataset-fashion-mnist.
"""

import argparse
import gzip
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from neural_cortex.golden.classifier.words import answer_rows, encode_rows
from neural_cortex.golden.designs import make_model
from neural_cortex.golden.encoders.data import as_columns, read_columns
from neural_cortex.golden.state import State
from neural_cortex.hdl.boards.build import route_block
from neural_cortex.hdl.classifier.core import make_classifier
from neural_cortex.sim import Classifier
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.toolchain.tools import fastest_simulator

BOARD = "ulx3s-85f"


def read_pictures(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    def array(kind: str, header: int) -> np.ndarray:
        data = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    return array("images-idx3", 16).reshape(-1, 28 * 28), array("labels-idx1", 8)


def fit(folder: Path) -> State:
    start = time.process_time()
    pictures, labels = read_pictures(folder, "train")
    with Classifier.fit(pictures, labels, backend="golden", board=BOARD) as classifier:
        print(f"fitted {len(labels):,} pictures in {time.process_time() - start:.0f} CPU seconds")
        return classifier.state()


def simulate(state: State, pictures: np.ndarray, labels: np.ndarray) -> float:
    """Send the RTL the raw pixels back to back, and return its clocks a picture."""
    block = make_classifier(state)
    config, encoder = block.config, block.config.encoder
    columns = [name for name in encoder.header if name != encoder.label]
    table = read_columns(as_columns(pictures, columns), encoder)
    with closing(open_backend(fastest_simulator(), block)) as backend:
        words, cycles = backend.exchange(encode_rows(config, table))
    expected = answer_rows(config, make_model(state.config, state.contents), table)
    if differing := (words != expected).any(axis=1).sum():
        sys.exit(f"{differing:,} answers of the RTL differ from the golden model's")
    voted = np.array(encoder.classes)[config.result_layout.unpack(words)["label"]]
    print(f"{encoder.features} features of {encoder.levels} levels; {state.config}")
    print(f"{np.mean(voted == labels.astype(str)):.2%} of {len(labels):,} are right, in RTL and model alike")
    print(f"{cycles.mean():.1f} clocks a picture", flush=True)
    return float(cycles.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"), metavar="DIR")
    parser.add_argument("--load", type=Path, metavar="STATE", help="skip the fit")
    parser.add_argument("--no-route", action="store_true", help="only fit and simulate")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="where the state and logs are kept")
    arguments = parser.parse_args()
    output = arguments.output or Path(tempfile.mkdtemp(prefix="fashion-"))
    output.mkdir(parents=True, exist_ok=True)

    state = State.load(arguments.load) if arguments.load else fit(arguments.data)
    state.save(output / "fashion.state")
    clocks = simulate(state, *read_pictures(arguments.data, "t10k"))
    if not arguments.no_route:
        start = sum(os.times()[:4])
        report = route_block(state, BOARD, output)
        print(f"{report}\nrouted in {sum(os.times()[:4]) - start:.0f} CPU seconds; the logs are in {output}")
        mhz = min(report.clock_mhz, report.fmax_mhz)
        print(f"{mhz * 1e6 / clocks:,.0f} pictures/s at {mhz:g} MHz")


if __name__ == "__main__":
    main()
