"""The entry point: pick a command, run it, and turn failures into a message and an exit status."""

import argparse
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from neural_cortex.golden.errors import InputError, RunError

from .signals import handling

_INTERRUPTED = 128 + signal.SIGINT

COMMANDS = {
    "demo": "index real text and look up damaged passages in the RTL",
    "run": "run operations on a back end and print the results",
    "compare": "check the RTL against the golden model",
    "verilog": "write a core as Verilog, with its datasheet, header and testbench",
    "size": "find a configuration that holds your data and fits a board",
    "build": "build a bitstream for a board",
    "classify": "learn labels from a table, and predict them in another or in its own folds",
    "images": "learn a folder of pictures and identify others",
    "pm": "learn a data set's features without labels, or run an experiment on PM modules",
    "monitor": "learn what is normal in a series of sensor readings, and flag what is new",
    "sweep": "run a grid of configurations, seeds and boards",
    "doctor": "show which tools are at hand, and install missing simulators",
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    from importlib.metadata import version

    parser = argparse.ArgumentParser(prog="neural-cortex", description="Pattern memory that learns on chip.")
    parser.add_argument("--version", action="version", version=version("neural-cortex"))
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:  # Importing only this command keeps start-up short.
            command = importlib.import_module(f"{__package__}.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(command=command.run)
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # By default, collections during large imports take a twentieth of a job.
    try:
        # An import can turn KeyboardInterrupt into another error, and there is nothing to tidy up yet.
        with handling(signal.SIGINT, lambda *_: os._exit(_interrupted())):
            arguments = parse(sys.argv[1:] if argv is None else argv)
            from .overwriting import guarded_outputs
        with guarded_outputs(arguments):
            return int(arguments.command(arguments))
    except BrokenPipeError:
        # The reader has closed the pipe, as `head` does; Python's flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError, RunError) as error:
        print(f"neural-cortex: {error}", file=sys.stderr)
        return 1 if isinstance(error, RunError) else 2
    except MemoryError:
        print("neural-cortex: out of memory; use a smaller configuration or input", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _interrupted()


def _interrupted() -> int:
    print("neural-cortex: interrupted", file=sys.stderr, flush=True)
    return _INTERRUPTED
