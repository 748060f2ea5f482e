"""PM operations as stream words, and the golden model's answers to them."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..config import Contents
from ..layout import LIMB_BITS, Layout, Words, is_last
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


def decode_sums(config: PMConfig, words: Words) -> NDArray[np.int64]:
    """The beats of `respond`, as (patterns, modules)."""
    field, offset = next((field, offset) for field, offset in config.result_layout if field.name == "sum")
    # Unpacking the whole layout would take as long as there are weights.
    limb, shift = divmod(offset, LIMB_BITS)
    bits = words[:, limb].astype(np.int64) >> shift
    if shift + field.width > LIMB_BITS:
        bits |= words[:, limb + 1].astype(np.int64) << (LIMB_BITS - shift)
    sign = 1 << (field.width - 1)
    return (((bits & (2 * sign - 1)) ^ sign) - sign).reshape(-1, config.total_modules)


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
    responds = (ops == Op.RESPOND) & config.respond
    sums = np.zeros(fires.shape, np.int32)
    edges = np.flatnonzero(np.diff(ops, prepend=-1, append=-1))
    for start, stop in pairwise(edges.tolist()):
        op = int(ops[start])
        if op in (Op.LEARN, Op.QUERY):
            run = model.learn if op == Op.LEARN else model.query
            fires[start:stop] = run(fields["inputs"][start:stop, None] == 1)[:, 0]
        elif responds[start]:
            sums[start:stop] = model.respond(fields["inputs"][start:stop, None] == 1)[:, 0]
        elif op == Op.READ:
            reads += [{part: model.rows(part)[0] for part in PARTS}] * (stop - start)
        else:
            for at in range(start, stop):
                if not _change(
                    model, op, *(int(fields[name][at]) for name in ("module", "place", "argument"))
                ):
                    status[at] = Status.INVALID
    by_module = []
    if reads:
        rows = {part: np.concatenate([read[part] for read in reads]) for part in PARTS}
        by_module.append((ops == Op.READ, rows))
    if responds.any():
        by_module.append((responds, {"sum": sums[responds].ravel()}))
    return _encode(config, status, fires, by_module)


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
    config: PMConfig, status: Numbers, fires: Flags, by_module: list[tuple[Flags, dict[str, Numbers]]]
) -> Words:
    """`by_module` pairs the operations that are answered with a beat a module with those beats' fields."""
    layout, total = config.result_layout, config.total_modules
    beats = np.ones(len(status), np.int64)
    for chosen, _ in by_module:
        beats[chosen] = total
    ends = np.cumsum(beats) - 1
    words = np.zeros((beats.sum(), layout.limbs), np.uint32)
    words[ends] = layout.pack(len(ends), {"last": 1, "status": status, "fires": fires})
    for chosen, fields in by_module:
        places = (ends[chosen, None] + np.arange(1 - total, 1)).ravel()
        codes = {name: values & np.int32((1 << layout[name].width) - 1) for name, values in fields.items()}
        words[places] |= layout.pack(len(places), codes)
    return words
