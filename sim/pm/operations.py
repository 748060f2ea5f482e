"""PM operations and their results as records, the way that operations files and `run` spell them."""

import json
import re
import reprlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.layout import Words, is_last
from neural_cortex.golden.pm import words as codec
from neural_cortex.golden.pm.codes import WRITES, Op, Status
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.network import Numbers

from ..base.vectors import Vectors
from .checks import input_rows

_OPS = {op.name.lower(): op for op in Op}
_FIELDS = {"module": "module", "place": "place", "value": "argument"}
_RECORDS_AT_ONCE = 1 << 12


def pattern_commands(config: PMConfig, op: Op, patterns: ArrayLike) -> Words:
    return codec.commands(config, op, inputs=input_rows(config, patterns))


def checked_by_read(model: PMModel, commands: Sequence[Words]) -> Vectors:
    """With a read at the end, so that a comparison covers every weight."""
    sent = np.concatenate([*commands, codec.commands(model.config, Op.READ)])
    return Vectors(sent, codec.answer(model, sent))


def parse_operation(config: PMConfig, record: Any) -> dict[str, Any]:
    """A command's fields. A number out of range gets its field's highest code, which the core refuses."""
    name = record.get("op") if isinstance(record, dict) else None
    op = _OPS.get(name.lower()) if isinstance(name, str) else None
    if op is None:
        names = ", ".join(name for name in _OPS if not re.search(r"_[1-9]$", name))
        raise InputError(f'a line must be an object whose "op" is one of {names} and so on')
    if op == Op.RESPOND and not config.respond:
        raise InputError("respond needs a design with [pm] respond = true")
    keys = _keys(op)
    if record.keys() != {"op", *keys}:
        raise InputError(
            f"{name} takes the keys {json.dumps(['op', *keys])}, not {reprlib.repr(list(record))}"
        )

    def code(key: str, field: str) -> int:
        value, beyond = record.get(key, 0), (1 << config.command_layout[field].width) - 1
        if not isinstance(value, int) and not (isinstance(value, float) and value.is_integer()):
            raise InputError(f'"{key}" must be a whole number, not {reprlib.repr(value)}')
        if op == Op.WRITE_WEIGHT and key == "value":
            in_range = config.lowest_weight <= value <= config.weight_limit
            return int(value) % (1 << config.weight_bits) if in_range else beyond
        return int(value) if 0 <= value < beyond else beyond

    inputs = (
        input_rows(config, [record["features"]])[0] if "features" in keys else np.zeros(config.inputs, bool)
    )
    return {"op": op, "inputs": inputs} | {field: code(key, field) for key, field in _FIELDS.items()}


def _keys(op: Op) -> list[str]:
    if op in (Op.LEARN, Op.QUERY, Op.RESPOND):
        return ["features"]
    if op in (Op.READ, Op.CLEAR):
        return []
    if op in (Op.WRITE_WEIGHT, Op.WRITE_PREDICTOR):
        return ["module", "place", "value"]
    return ["module", "value"] if op in WRITES else ["value"]


def encode_operations(config: PMConfig, operations: Sequence[dict[str, Any]]) -> Words:
    return codec.commands(
        config, **{field: np.array([each[field] for each in operations]) for field in operations[0]}
    )


def statuses(results: Words) -> Numbers:
    """Each operation's `Status`, which is in the two bits above `last`."""
    return results[is_last(results), 0] >> 1 & 3


def result_records(
    config: PMConfig, commands: Words, results: Words, cycles: Numbers | None
) -> Iterator[dict[str, Any]]:
    """`fires` and `sums` count within the top level; a hierarchy's `levels` has the same for each level."""
    ends, codes = np.flatnonzero(is_last(results)), statuses(results).tolist()
    for start in range(0, len(ends), _RECORDS_AT_ONCE):
        part = slice(start, start + _RECORDS_AT_ONCE)
        ops = config.command_layout.unpack(commands[part])["op"].tolist()
        for at, (op, fires) in enumerate(
            zip(ops, codec.decode_fires(config, results[ends[part]]), strict=True), start
        ):
            beats = results[ends[at] + 1 - config.total_modules : ends[at] + 1]
            key, levels = "fires", [fires[level.span].nonzero()[0].tolist() for level in config.levels]
            if op == Op.RESPOND:
                (sums,) = codec.decode_sums(config, beats)
                key, levels = "sums", [sums[level.span].tolist() for level in config.levels]
            record = {
                "op": Op(op).name.lower(),
                "status": Status(codes[at]).name.lower(),
                key: levels[-1],
            }
            if len(levels) > 1:
                record["levels"] = levels
            if op == Op.READ:
                record |= _modules(config, beats)
            yield record | {"cycles": None if cycles is None else int(cycles[at])}


def _modules(config: PMConfig, beats: Words) -> dict[str, list[Any]]:
    return {
        part: [
            row
            for level in config.levels
            for row in (
                values[level.span, : level.places[part]] if values.ndim > 1 else values[level.span]
            ).tolist()
        ]
        for part, values in codec.decode_modules(config, beats).items()
    }
