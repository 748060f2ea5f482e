"""Build each board's example, and simulate its cycles per query and its rate through the link.

python -m benchmarks.boards [BOARD ...] [-o DIR]
python -m benchmarks.boards --gates   # its synthesised netlist against the golden model
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from neural_cortex.golden.designs import load_config
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations
from neural_cortex.golden.link.frames import BAUD
from neural_cortex.hdl.boards.build import build
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.devices.catalog import BOARDS, Board
from neural_cortex.hdl.devices.top import link_buffer_bytes
from neural_cortex.hdl.link import Link
from neural_cortex.sim import Index
from neural_cortex.sim.backends.serial import SerialBackend
from neural_cortex.sim.backends.serial.simulated import Bridge, SimulatedBoard, quick_link
from neural_cortex.sim.designs import vectors
from verification.gate_level import ice40_netlist

EXAMPLES = Path(__file__).parent.parent / "examples"
QUERIES = 500


def random_vectors(config: IndexConfig, count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, config.columns, (count, config.regions))


def cycles_per_query(config: IndexConfig) -> float:
    """With every name in use, and features drawn evenly."""
    with Index(config, backend="rtl") as index:
        index.store(random_vectors(config, config.names, seed=1))
        return index.query(random_vectors(config, QUERIES, seed=2)).cycles.mean()


def link_queries_per_second(config: IndexConfig, board: Board) -> float:
    """In the simulated time of a full index behind its link, at the board's clock, with no USB delay."""
    index = Index(config, backend="golden")
    index.store(random_vectors(config, config.names, seed=1))
    clocks_per_bit = int(board.clock_mhz * 1e6 / BAUD)
    link = Link(
        make_core(config, index.contents()),
        clock_mhz=clocks_per_bit * BAUD / 1e6,
        baud=BAUD,
        buffer_bytes=link_buffer_bytes(board),
    )
    line = SimulatedBoard(link)
    with SerialBackend(line) as host:
        start = line.seconds()
        host.exchange(
            encode_operations(config, Operations.of(Op.QUERY, random_vectors(config, QUERIES, seed=2)))
        )
        return QUERIES / (line.seconds() - start)


def check_gates(config: IndexConfig, directory: Path, count: int) -> None:
    netlist = ice40_netlist(Bridge(quick_link(make_core(config))), directory)
    commands, expected = vectors(config, count, seed=1)
    with SerialBackend(SimulatedBoard(make_core(config), verilog=netlist)) as host:
        same = np.array_equal(host.exchange(commands).words, expected)
    print(f"{count:,} operations through the netlist of link and core: {'all equal' if same else 'MISMATCH'}")
    raise SystemExit(not same)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("boards", nargs="*", metavar="BOARD", help=f"of {', '.join(BOARDS)}; by default all")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="where the builds are kept")
    parser.add_argument("--gates", action="store_true", help="check the iCEBreaker's netlist instead")
    parser.add_argument("--no-build", action="store_true", help="only simulate, at each board's usual clock")
    arguments = parser.parse_args()
    output = arguments.output or Path(tempfile.mkdtemp(prefix="boards-"))
    if arguments.gates:
        check_gates(load_config(EXAMPLES / "icebreaker.toml"), output / "gates", 2000)

    for board in (BOARDS[name] for name in arguments.boards or BOARDS):
        config = load_config(EXAMPLES / f"{board.name}.toml")
        print(f"{board.name}: {config.names:,} names in {config.lanes} lanes")
        if not arguments.no_build:
            start = sum(os.times()[:4])
            report = build(config, board, output / board.name, clock_mhz=board.clock_mhz)
            print(f"{report}\nbuilt in {sum(os.times()[:4]) - start:.0f} CPU seconds")
        cycles = cycles_per_query(config)
        rate = board.clock_mhz * 1e6 / cycles
        print(f"{cycles:.1f} cycles a query: {rate:,.0f} queries/s at {board.clock_mhz} MHz")
        print(f"{link_queries_per_second(config, board):,.0f} queries/s through the link\n", flush=True)


if __name__ == "__main__":
    main()
