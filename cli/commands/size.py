"""`neural-cortex size`: a configuration for the user's data and board, and what to expect of it."""

import argparse
from typing import Any

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import loading_operations
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.link.frames import BAUD
from neural_cortex.hdl.devices.catalog import BOARDS, RESOURCE_NAMES, Board, with_budget
from neural_cortex.hdl.estimate import check_fit, estimate_resources, names_that_fit
from neural_cortex.hdl.estimate.clock import first_clock_mhz
from neural_cortex.hdl.estimate.resources import as_loaded
from neural_cortex.sim.sizing.board import Workload, size_index, speed

from .. import options
from ..output import notice, write_report, write_rows
from ..overwriting import check_config_replaceable, write_config
from ..runs.index_inputs import read_inputs

_OPTIONS = ("names", "top_k", "radius", "rank")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "config", "--load")
    options.add_inputs(parser)
    device = parser.add_argument_group(
        "device", "a board, a budget, or both; a budget alone is in ECP5 terms"
    )
    device.add_argument("--board", choices=BOARDS)
    device.add_argument("--luts", type=options.whole_number, metavar="N", help="the most LUTs to use")
    device.add_argument(
        "--block-rams", type=options.whole_number, metavar="N", help="the most block RAMs to use"
    )
    offers = parser.add_argument_group("what the configuration must offer")
    offers.add_argument("--names", type=options.whole_number, metavar="N", help="room for this many patterns")
    offers.add_argument("--top-k", type=options.whole_number, metavar="K")
    offers.add_argument("--radius", type=options.whole_number, metavar="R")
    offers.add_argument("--rank", choices=("frequency", "jaccard"))
    parser.add_argument(
        "-o", "--output", type=options.output_file, metavar="CONFIG", help="write the configuration"
    )
    options.add(parser, "--format", "--report")


def run(arguments: argparse.Namespace) -> int:
    if arguments.board is None and arguments.luts is None and arguments.block_rams is None:
        raise InputError("give --board, or a budget with --luts and --block-rams")
    if arguments.output:
        check_config_replaceable(arguments.output)
    board = with_budget(arguments.board, luts=arguments.luts, block_rams=arguments.block_rams)
    config, workload = _config_and_workload(arguments, board)
    figures = _figures(config, workload, board)
    if arguments.output:
        write_config(arguments.output, config_to_toml(config))
    write_report(arguments.report, figures | {"config": {config.table: config.to_table()}})
    if arguments.format == "table":
        print(config_to_toml(config), *(f"# {line}" for line in _summary(figures, board)), sep="\n")
    else:
        write_rows([figures], arguments.format)
    if workload and workload.refused:
        notice(
            f"{workload.refused:,} of the operations would be full or invalid, and are not in the estimate"
        )
    return 0


def _config_and_workload(arguments: argparse.Namespace, board: Board) -> tuple[Config, Workload | None]:
    wishes = {key: value for key in _OPTIONS if (value := getattr(arguments, key)) is not None}
    inputs = options.has_inputs(arguments)
    config, state = options.config_and_state(arguments)
    if config is None:
        if not inputs:
            raise InputError(
                "give the data with --store, --learn or --ops, or a CONFIG or --load to estimate"
            )
        read = read_inputs(arguments)
        return size_index(read.operations, read.ordered, board, **wishes)

    if wishes:
        raise InputError(f"with a CONFIG or --load, {' and '.join(wishes)} must be set in the CONFIG")
    check_fit(as_loaded(config), board)
    if not isinstance(config, IndexConfig):
        if inputs:
            raise InputError(f"only an [index] is sized from data; leave the inputs out for [{config.table}]")
        return config, None
    parts = [loading_operations(config, state.contents)] if state and len(state.contents["names"]) else []
    if inputs:
        parts.append(read_inputs(arguments, config, state).operations)
    return config, Workload.of(Operations.concatenate(parts), config) if parts else None


def _figures(config: Config, workload: Workload | None, board: Board) -> dict[str, Any]:
    needed = estimate_resources(as_loaded(config), board)._asdict()
    del needed["dsps"]
    figures = {"board": board.name, **needed, "clock_mhz": round(first_clock_mhz(config, board), 2)}
    if isinstance(config, IndexConfig):
        figures |= {"names": config.names, "most_names": max(names_that_fit(config, board), config.names)}
        if workload:
            rates = speed(config, workload, board)
            figures |= {
                "names_used": workload.names,
                "cycles": round(rates.cycles, 1),
                "queries_per_second": round(rates.core),
                "link_queries_per_second": round(rates.link),
            }
    return figures


def _summary(figures: dict[str, Any], board: Board) -> list[str]:
    rows = [
        (RESOURCE_NAMES[resource], figures[resource], f"of {available:,}")
        for resource, available in board.capacity._asdict().items()
        if available and resource in figures
    ]
    if "names" in figures:
        used = f"the data uses {figures['names_used']:,}; " if "names_used" in figures else ""
        rows.append(("names", figures["names"], f"({used}the memory would hold {figures['most_names']:,})"))
    if "cycles" in figures:
        rows += [
            (
                "queries/s",
                figures["queries_per_second"],
                f"in the core, at {figures['cycles']:,.0f} cycles each",
            ),
            ("queries/s", figures["link_queries_per_second"], f"at most through the link, at {BAUD:,} baud"),
        ]
    heading = f"Estimated for {board.name}, with the serial link, at {figures['clock_mhz']:g} MHz:"
    return [heading, *(f"  {name:<11}{number:>12,} {remark}" for name, number, remark in rows)]
