"""PM operations as stream words, and the golden model's answers to them."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..config import Contents
from ..layout import Layout, Words, is_last
from .codes import WRITES, Op, Status
from .config import PMConfig
from .contents import PARTS, blank_contents, ranges
from .model import PMModel
from .network import Flags, Numbers


def commands(config: PMConfig, op: ArrayLike, **fields: ArrayLike) -> Words:
    """A one-beat command for each value given; a single value stands for all."""
    shapes = [np.shape(value)[: -1 if name == "inputs" else None] for name, value in fields.items()]
    (count,) = np.broadcast_shapes((1,), np.shape(op), *shapes)
    return config.command_layout.pack(count, {"last": 1, "op": op, **fields})


def write_commands(
    config: PMConfig, part: str, module: ArrayLike, place: ArrayLike, value: ArrayLike
) -> Words:
    op = next(op for op, name in WRITES.items() if name == part)
    code = np.asarray(value, np.int64) % (1 << config.result_layout[part].width)
    return commands(config, op, module=module, place=place, argument=code)


def load_commands(config: PMConfig, contents: Contents) -> Words:
    """Clear the core, then write all that differs from blank, and the settings."""
    words, blank = [commands(config, Op.CLEAR)], blank_contents(config)
    for part in PARTS:
        rows = contents[part].reshape(config.total_modules, -1)
        module, place = np.nonzero(rows != blank[part].reshape(rows.shape))
        words.append(write_commands(config, part, module, place, rows[module, place]))
    words.append(commands(config, [setting.op for setting in config.settings], argument=contents["settings"]))
    return np.concatenate(words)


def signed_weights(config: PMConfig, codes: Any) -> Any:
    sign = config.signed << (config.weight_bits - 1)
    return (codes ^ sign) - sign


def decode_modules(config: PMConfig, words: Words, parts: int = len(PARTS)) -> dict[str, NDArray[np.int64]]:
    """The beats of `read`, a row a module. Asking only for the first few `parts` is quicker."""
    fields = Layout(*config.result_layout.fields[1 : 2 + parts]).unpack(words)
    fields["weights"] = signed_weights(config, fields["weights"])
    return {part: fields[part] for part in PARTS if part in fields}


def decode_fires(config: PMConfig, words: Words) -> Flags:
    end = config.result_layout.width
    bits = np.unpackbits(
        np.ascontiguousarray(words, "<u4").view(np.uint8), axis=1, count=end, bitorder="little"
    )
    return bits[:, end - config.total_modules :].astype(bool)


def setting_commands(config: PMConfig, words: Words) -> list[tuple[int, int]]:
    """The `op` and `argument` of each command that asks to change a setting."""
    fields = Layout(*config.command_layout.fields[1:3]).unpack(words[is_last(words)])
    chosen = np.isin(fields["op"], [setting.op for setting in config.settings])
    return list(zip(fields["op"][chosen].tolist(), fields["argument"][chosen].tolist(), strict=True))


def apply_setting(config: PMConfig, values: dict[str, int], op: int, argument: int) -> bool:
    """Change one of `values`, if the command is a valid setting."""
    for setting in config.settings:
        if op == setting.op and argument <= setting.maximum:
            values[setting.name] = argument
            return True
    return False


def answer(model: PMModel, words: Words) -> Words:
    """Run commands on a model of one seed. Returns the words that a core must answer with."""
    config = model.config
    fields = config.command_layout.unpack(words[is_last(words)])
    ops = fields["op"]
    status = np.full(len(ops), Status.DONE)
    fires = np.zeros((len(ops), config.total_modules), bool)
    reads: list[dict[str, Numbers]] = []
    edges = np.flatnonzero(np.diff(ops, prepend=-1, append=-1))
    for start, stop in pairwise(edges.tolist()):
        op = int(ops[start])
        if op in (Op.LEARN, Op.QUERY):
            run = model.learn if op == Op.LEARN else model.query
            fires[start:stop] = run(fields["inputs"][start:stop, None] == 1)[:, 0]
        elif op == Op.READ:
            reads += [{part: model.rows(part)[0] for part in PARTS}] * (stop - start)
        else:
            for at in range(start, stop):
                if not _change(
                    model, op, *(int(fields[name][at]) for name in ("module", "place", "argument"))
                ):
                    status[at] = Status.INVALID
    return _encode(config, ops == Op.READ, status, fires, reads)


def _change(model: PMModel, op: int, module: int, place: int, argument: int) -> bool:
    """Clear, write or set. Returns False, with nothing changed, if the command is invalid."""
    config = model.config
    if op == Op.CLEAR:
        model.load(blank_contents(config) | {"settings": model.contents()["settings"]})
        return True
    if apply_setting(config, model.settings, op, argument):
        return True
    if op not in WRITES or module >= config.total_modules:
        return False
    part = WRITES[Op(op)]
    level = next(level for level in config.levels if module < level.span.stop)
    places = level.places.get(part, place + 1)
    value = signed_weights(config, argument) if part == "weights" else argument
    low, high = ranges(config)[part]
    if place >= places or argument >> config.result_layout[part].width or not low <= value <= high:
        return False
    model.write(part, module, place, value)
    return True


def _encode(
    config: PMConfig, is_read: Flags, status: Numbers, fires: Flags, reads: list[dict[str, Numbers]]
) -> Words:
    layout, total = config.result_layout, config.total_modules
    ends = np.cumsum(np.where(is_read, total, 1)) - 1
    words = np.zeros((len(ends) + len(reads) * (total - 1), layout.limbs), np.uint32)
    words[ends] = layout.pack(len(ends), {"last": 1, "status": status, "fires": fires})
    if reads:
        rows = {part: np.concatenate([read[part] for read in reads]) for part in PARTS}
        rows["weights"] = rows["weights"] & ((1 << config.weight_bits) - 1)
        words[(ends[is_read, None] + np.arange(1 - total, 1)).ravel()] |= layout.pack(
            len(reads) * total, rows
        )
    return words
