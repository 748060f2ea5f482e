"""Route one core alone and print its clock rate, resources and critical path.

python benchmarks/route.py examples/ulx3s-25f.toml --board ulx3s-25f
"""

import argparse
import os
import shlex
import tempfile

from neural_cortex.golden.designs import load_config
from neural_cortex.hdl.boards.harness import route_core
from neural_cortex.hdl.designs import make_core


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--board", required=True, help="a built-in board, or a board's TOML file")
    parser.add_argument("--clock", type=float, metavar="MHZ", help="the target; by default the board's")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--nextpnr", default="", metavar="OPTIONS", help="as in --nextpnr='--router router2'")
    parser.add_argument("-o", "--output", metavar="DIR", help="where netlists and logs are kept")
    arguments = parser.parse_args()

    directory = arguments.output or tempfile.mkdtemp(prefix="route-")
    core = make_core(load_config(arguments.config))
    options = shlex.split(arguments.nextpnr)
    print(route_core(core, arguments.board, directory, arguments.clock, arguments.seed, options))
    print(f"{sum(os.times()[:4]):.0f} CPU seconds; logs are in {directory}")


if __name__ == "__main__":
    main()
