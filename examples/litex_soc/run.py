"""Put a trained classifier into a VexRiscv SoC, and simulate it or build it for a ULX3S.

The firmware classifies the rows of TABLE, and learns every other row of the classes that STATE does not know.
A simulation fails unless every answer is the expected one, and a build fails unless it meets its clock.
"""

import argparse
import logging
import re
import sys
from pathlib import Path

import numpy as np
from firmware import load_firmware
from soc import DEVICES, SimulatedSoC, ULX3SSoC

from neural_cortex.cli.readers.labelled import Labelled, read_rows_to_predict
from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.classifier.words import answer_rows, samples_of
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.patterns import Integers
from neural_cortex.golden.state import State
from neural_cortex.hdl.export.driver import save_bytes
from neural_cortex.hdl.litex import add_core
from neural_cortex.sim.classifier.interface import Classifier, classifier_encoder
from neural_cortex.sim.delivery import write_verilog

STACK_BYTES = 2048
TIMED_ROWS = 100


def main(arguments: argparse.Namespace) -> None:
    state, folder = State.load(arguments.state), arguments.output.resolve()
    block = ClassifierConfig(state.config, classifier_encoder(state))
    table = read_rows_to_predict(arguments.table, block.encoder)
    lessons = labels_to_teach(block, table)

    write_verilog(state, folder / "core", name="classifier", bus="wishbone")
    hertz, ram_bytes = round(arguments.mhz * 1e6), 1 << (save_bytes(state.config) + STACK_BYTES).bit_length()
    soc = ULX3SSoC(arguments.board, hertz, ram_bytes) if arguments.board else SimulatedSoC(hertz, ram_bytes)
    add_core(soc, folder / "core" / "classifier.v")
    load_firmware(soc, folder / "core", samples_of(block, table.data), lessons, folder / "firmware")

    if arguments.board:
        report_build(soc.route(folder / arguments.board), folder / arguments.board)
    else:
        check_console(soc.simulate(folder / "simulation"), state, block, table, lessons)


def labels_to_teach(block: ClassifierConfig, table: Labelled) -> Integers:
    """A label for every other row of each new class that the core has a label for, and -1 for the rest."""
    labels = block.encoder.with_classes(table.labels).labels(table.labels)
    lessons = np.full(len(labels), -1)
    for label in range(len(block.encoder.classes), min(labels.max() + 1, 1 << block.index.label_bits)):
        lessons[np.flatnonzero(labels == label)[::2]] = label
    return lessons


def check_console(
    console: str, state: State, block: ClassifierConfig, table: Labelled, lessons: Integers
) -> None:
    """`classify` gives the trained core's answers and search times, and the golden model the rest."""
    with Classifier(state) as classifier:
        found = classifier.predict(table.data)
        # Queries overlap in a batch, so each of the first rows is timed alone, as the firmware sends it.
        timed = np.arange(len(lessons))[:TIMED_ROWS]
        search = np.concatenate([classifier.predict(table.data.rows(row)).cycles for row in timed[:, None]])
    labels = {name: label for label, name in enumerate(block.encoder.classes)}
    rows = zip(found.status, found.label, found.score, strict=True)
    trained = np.array([(Status[status.upper()], labels[name], score) for status, name, score in rows])
    model = IndexModel(state.config, state.contents)

    def golden(op: Op, rows: Integers) -> Integers:
        words = answer_rows(block, model, table.data.rows(rows), op, lessons[rows].clip(0))
        fields = block.result_layout.unpack(words)
        return np.column_stack([fields["status"], fields["label"], fields["score"]])

    teaching = golden(Op.TEACH, np.flatnonzero(lessons >= 0))
    taught = golden(Op.QUERY, np.arange(len(lessons)))
    expected = dict(trained=trained, teaching=teaching, taught=taught, reset=taught)
    expected |= dict(cleared=np.zeros_like(taught), restored=taught, original=trained)

    def printed(stage: str) -> Integers:
        lines = re.findall(rf"^{stage} \d+ (\d+) (\d+) (\d+) (\d+) ", console, re.MULTILINE)
        return np.array(lines, np.int64).reshape(-1, 4)

    for stage, answers in expected.items():
        if not np.array_equal(got := printed(stage)[:, :3], answers):
            raise RunError(f"the answers at the stage {stage!r} are wrong. The console showed:\n{console}")
        new = (got[:, 1] >= len(labels)).sum()
        print(f"{stage:9}{len(got):,} answers as expected, {new:,} of them a new class")
    cost = printed("trained")[timed, 3] - search
    print(
        f"classify: {len(block.encoder.inputs)} columns, {np.median(search):,.0f} clocks of search, "
        f"and {cost.min():,} to {cost.max():,} CPU clocks besides"
    )


def report_build(report: dict[str, dict[str, dict[str, float]]], folder: Path) -> None:
    used = {kind: count["used"] for kind, count in report["utilization"].items()}
    print(f"{used['TRELLIS_COMB']:,} LUTs, {used['DP16KD']} block RAMs")
    for clock in report["fmax"].values():
        print(f"{clock['achieved']:.1f} MHz reached, for a clock of {clock['constraint']:.1f} MHz")
        if clock["achieved"] < clock["constraint"]:
            (folder / "soc.bit").unlink()
            raise RunError("the design misses its clock; lower --mhz")
    print(folder / "soc.bit")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("state", type=Path, metavar="STATE", help="a classifier from `classify --save`")
    parser.add_argument("table", type=Path, metavar="TABLE", help="the rows to classify")
    parser.add_argument("--board", choices=DEVICES, help="build a bitstream, instead of simulating")
    parser.add_argument("--mhz", type=float, default=50, help="the SoC's clock (default: 50)")
    parser.add_argument("-o", "--output", type=Path, default=Path("soc"), help="the folder (default: soc)")
    logging.disable(logging.INFO)  # LiteX describes every part as it is added.
    try:
        main(parser.parse_args())
    except (InputError, RunError, OSError) as error:
        sys.exit(f"error: {error}")
