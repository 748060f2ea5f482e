"""`neural-cortex size`: a configuration for the user's data and board, and what to expect of it."""

import argparse
from typing import Any, cast

import numpy as np

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import loading_operations
from neural_cortex.golden.index.external import WORD_BYTES
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.link.frames import BAUD
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.hdl.devices.catalog import BOARD_HELP, RESOURCE_NAMES, Board, with_budget
from neural_cortex.hdl.estimate import check_fit, estimate_resources, names_that_fit
from neural_cortex.hdl.estimate.clock import first_clock_mhz
from neural_cortex.hdl.estimate.resources import as_loaded
from neural_cortex.hdl.monitor.cycles import sample_cycles
from neural_cortex.sim.sizing.board import size_index, size_shape, speed
from neural_cortex.sim.sizing.external import check_board, most_names
from neural_cortex.sim.sizing.room import dense_advice
from neural_cortex.sim.sizing.workload import Workload

from .. import options
from ..configuring import starting_point
from ..output import notice, write_report, write_rows
from ..overwriting import check_config_replaceable, write_config
from ..runs.index_inputs import read_inputs

_DEFAULT_BOARD = "ulx3s-85f"
_NOTABLY_SLOWER = 1.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "config", "--load")
    options.add_inputs(parser)
    device = parser.add_argument_group(
        "device", f"a board, a budget, or both; a budget alone is in ECP5 terms (default: {_DEFAULT_BOARD})"
    )
    device.add_argument("--board", metavar="BOARD", help=BOARD_HELP)
    device.add_argument("--luts", type=options.whole_number, metavar="N", help="the most LUTs to use")
    device.add_argument(
        "--block-rams", type=options.whole_number, metavar="N", help="the most block RAMs to use"
    )
    offers = parser.add_argument_group("what the configuration must offer")
    options.add(offers, "--names", "--top-k", "--threshold", "--radius", "--rank", "--memory")
    shape = parser.add_argument_group("a shape, in place of inputs", "with --sets, leave out --regions")
    for option, meaning in (
        ("--regions", "the features in a vector"),
        ("--columns", "the values that a feature can take"),
        ("--max-features", "the most features in a set"),
    ):
        shape.add_argument(option, type=options.whole_number, metavar="N", help=meaning)
    parser.add_argument(
        "-o", "--output", type=options.output_file, metavar="CONFIG", help="write the configuration"
    )
    options.add(parser, "--format", "--report")


def run(arguments: argparse.Namespace) -> int:
    if arguments.board is None and arguments.luts is None and arguments.block_rams is None:
        arguments.board = _DEFAULT_BOARD
        notice(f"There is no --board or budget, so this is for the largest built-in board, {_DEFAULT_BOARD}.")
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
    if (
        workload
        and not workload.is_random
        and (advice := dense_advice(cast(IndexConfig, config), workload.stored))
    ):
        notice(advice)
    if workload and workload.refused:
        notice(
            f"{workload.refused:,} of the operations would be full or invalid, and are not in the estimate"
        )
    return 0


def _config_and_workload(arguments: argparse.Namespace, board: Board) -> tuple[Config, Workload | None]:
    inputs = options.has_inputs(arguments)
    config, state, keys, _ = starting_point(arguments, sizes_index=True)
    if config is None and inputs:
        read = read_inputs(arguments, keys=keys)
        return size_index(read.operations, read.ordered, board, reorders=not arguments.ops, **keys)
    if config is None:
        if arguments.sets and keys.setdefault("regions", 1) != 1:
            raise InputError("sets have one region; give --sets or --regions, but not both")
        if not {"regions", "columns"} <= keys.keys():
            raise InputError(
                "give the data with --store, --learn or --ops; or its shape with --columns, and --regions or "
                "--sets; or a CONFIG or --load to estimate"
            )
        return size_shape(board, **keys)

    if not isinstance(config, IndexConfig):
        check_fit(as_loaded(config), board)
        if inputs:
            raise InputError(f"only an [index] is sized from data; leave the inputs out for [{config.table}]")
        return config, None
    check_board(config, board)
    parts = [loading_operations(config, state.contents)] if state and len(state.contents["names"]) else []
    reorders = not (parts or arguments.ops)
    if inputs:
        parts.append(read_inputs(arguments, config, state).operations)
    if not parts:
        return config, Workload.uniform(config)
    return config, Workload.of(Operations.concatenate(parts), config, reorders=reorders)


def _figures(config: Config, workload: Workload | None, board: Board) -> dict[str, Any]:
    needed = estimate_resources(as_loaded(config), board)._asdict()
    del needed["dsps"]
    figures = {"board": board.name, **needed, "clock_mhz": round(first_clock_mhz(config, board), 2)}
    if isinstance(config, MonitorConfig):
        cycles = sample_cycles(config)
        figures |= {"cycles": cycles, "samples_per_second": round(1e6 * figures["clock_mhz"] / cycles)}
    if not (isinstance(config, IndexConfig) and workload):
        return figures
    rates = speed(config, workload, board)
    most = most_names(config, workload.stored, board) if config.external else names_that_fit(config, board)
    figures |= {
        "engine": config.engine,
        "lanes": config.lanes,
        "names": config.names,
        "most_names": most if config.external else max(most, config.names),
        **({} if workload.is_random else {"names_used": workload.names}),
        "cycles": round(rates.cycles, 1),
        "queries_per_second": round(rates.core),
        **({} if rates.link is None else {"link_queries_per_second": round(rates.link)}),
    }
    if config.external:
        figures |= {
            "memory": config.memory,
            "memory_bytes": config.memory_map.words * WORD_BYTES,
            "postings": config.lane_postings,
        }
    as_given = workload._replace(reorders=False)
    if not np.array_equal(workload.held(config).features, as_given.held(config).features):
        figures["cycles_in_given_order"] = round(speed(config, as_given, board).cycles, 1)
    return figures


def _summary(figures: dict[str, Any], board: Board) -> list[str]:
    rows = [
        (RESOURCE_NAMES[resource], figures[resource], f"of {available:,}")
        for resource, available in board.capacity._asdict().items()
        if available and resource in figures
    ]
    if "memory" in figures:
        room = f"of external memory, with room for {figures['postings']:,} postings in lists"
        rows.append(("bytes", figures["memory_bytes"], room))
    if "samples_per_second" in figures:
        pace = f"in the core, at {figures['cycles']:,} cycles each once its memory is full"
        rows.append(("samples/s", figures["samples_per_second"], pace))
    notes = []
    if "names" in figures:
        used = f"the data uses {figures['names_used']:,}; " if "names_used" in figures else ""
        rows += [
            ("names", figures["names"], f"({used}the memory would hold {figures['most_names']:,})"),
            (
                "queries/s",
                figures["queries_per_second"],
                f"in the core, at {figures['cycles']:,.0f} cycles each",
            ),
        ]
        if board.has_link:
            rows.append(
                (
                    "queries/s",
                    figures["link_queries_per_second"],
                    f"at most through the link, at {BAUD:,} baud",
                )
            )
        if not used:
            notes.append("The speed is for a full index of uniformly random patterns; real data will differ.")
        if figures.get("cycles_in_given_order", 0) > _NOTABLY_SLOWER * figures["cycles"]:
            notes += [
                "The speed assumes that alike patterns are stored together, as `run --reorder` stores them.",
                f"In the order given, they take {figures['cycles_in_given_order']:,.0f} cycles a query.",
            ]
    link = "with the serial link, at" if board.has_link else "without the serial link, at an assumed"
    heading = f"Estimated for {board.name}, {link} {figures['clock_mhz']:g} MHz:"
    return [heading, *(f"  {name:<11}{number:>12,} {remark}" for name, number, remark in rows), *notes]
