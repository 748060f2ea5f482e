"""The register map of a design, for its RTL, datasheet and C header."""

import json
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from amaranth.lib import data

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.config import Config
from neural_cortex.golden.index.config import IndexConfig

ADDRESS_BITS = 12
REGISTER_BITS = 32
IDENTITY = int.from_bytes(b"NCTX", "big")

_SETTINGS_BASE = 0x100
_STATUS_COUNTS_BASE = 0x200
_SHORTEST_QUEUE = 32


class Bits(NamedTuple):
    """A field of a register."""

    name: str
    shift: int
    bits: int
    meaning: str


@dataclass(frozen=True)
class Register:
    name: str
    address: int
    access: str
    meaning: str
    fields: tuple[Bits, ...] = ()


EVENTS = (
    Bits("result", 0, 1, "a beat waits in `result`"),
    Bits("answer", 1, 1, "a word waits in `answer`"),
    Bits("idle", 2, 1, "`busy` is 0"),
    Bits("refused", 3, 1, "a write was lost, and the queue takes no more until `resume` or `abort`"),
)
STATE = (*EVENTS, Bits("room", 16, 16, "how many more words the queue takes"))
CONTROL = (
    Bits("resume", 0, 1, "clears `refused`, so that the refused word can be written again"),
    Bits(
        "abort",
        1,
        1,
        "clears `refused`, and drops all that is queued, half written or unread; then wait for `idle`",
    ),
)
SAMPLE_OP = (
    Bits("op", 0, 8, "`query`, `store`, `learn` or `teach`; any other is `invalid`"),
    Bits("label", 8, 24, "the label to store"),
)
FOUR_BYTES = Bits("four_bytes", 7, 1, "1 if each of the row's words holds four unsigned bytes, lowest first")


def sample_op_fields(classifier: ClassifierConfig) -> tuple[Bits, ...]:
    op, label = SAMPLE_OP
    return (op._replace(bits=FOUR_BYTES.shift), FOUR_BYTES, label) if classifier.packs else SAMPLE_OP


def layout_of(fields: tuple[Bits, ...]) -> data.FlexibleLayout:
    return data.FlexibleLayout(
        REGISTER_BITS, {each.name: data.Field(each.bits, each.shift) for each in fields}
    )


def fingerprint(config: Config, encoder: dict[str, Any] | None = None) -> int:
    """A number by which software can tell that it was compiled for this configuration and saved encoder."""
    described = {config.table: config.to_table()} | ({"encoder": encoder} if encoder else {})
    return zlib.crc32(json.dumps(described, sort_keys=True).encode())


def names_of(config: Config) -> int:
    """How many names the design's top level has, or 0 for a design with no names."""
    top = config.parts[-1]
    return top.names if isinstance(top, IndexConfig) else 0


def queue_words(classifier: ClassifierConfig | None) -> int:
    """The depth of a memory-mapped core's queue, which always holds a whole row with its `sample_op`."""
    row = len(classifier.encoder.inputs) * classifier.sample_words if classifier else 0
    return max(1 << row.bit_length(), _SHORTEST_QUEUE)


def register_map(
    config: Config, encoder: dict[str, Any] | None = None, mapped: bool = False
) -> list[Register]:
    """The registers on any bus, and with `mapped` those that carry commands and results."""
    covered = "configuration, the encoder and the classes" if encoder else "configuration"
    fixed = [
        ("identity", "read", f"0x{IDENTITY:08X}"),
        ("fingerprint", "read", f"0x{fingerprint(config, encoder):08X}, a checksum of the {covered}"),
        (
            "busy",
            "read",
            "1 during the wipe, and from an operation's or a setting's start until its result is taken",
        ),
        ("clear_counters", "write", "1 zeroes every counter"),
        ("clocks", "read", "counts the core's clocks"),
        ("busy_clocks", "read", "counts clocks with `busy` set"),
        ("operations", "read", "counts operations that the core has taken"),
        ("results", "read", "counts results that have been taken from it"),
    ]
    if names := names_of(config):
        fixed += [
            ("names_used", "read", "how many names hold a pattern"),
            ("names_free", "read", f"how many of the {names:,} do not"),
        ]
    return [
        *(Register(name, 4 * place, access, meaning) for place, (name, access, meaning) in enumerate(fixed)),
        *(queue_registers(ClassifierConfig.of(config, encoder)) if mapped else ()),
        *(
            Register(
                f"setting_{s.name}",
                _SETTINGS_BASE + 4 * place,
                "read, write",
                f"{s.meaning}; {s.minimum} to {s.maximum:,}",
            )
            for place, s in enumerate(config.settings)
        ),
        *(
            Register(
                f"count_{name}", _STATUS_COUNTS_BASE + 4 * status, "read", f"counts results that are `{name}`"
            )
            for status, name in ((status, status.name.lower()) for status in config.possible_statuses)
        ),
    ]


def queue_registers(classifier: ClassifierConfig | None) -> list[Register]:
    registers = [
        Register("state", 0x040, "read", "what is waiting, and the room in the queue", STATE),
        Register(
            "control", 0x044, "write", "recovers from a refused write or a half-written operation", CONTROL
        ),
        Register(
            "interrupt_enable",
            0x048,
            "read, write",
            "the bits of `state` that raise `irq`; 0 after reset",
            EVENTS,
        ),
        Register("command", 0x050, "write", "queues the next word of a command beat, low word first"),
        Register("result", 0x054, "read", "takes the next word of a result beat, low word first"),
    ]
    if classifier is None:
        return registers
    answer = tuple(
        Bits(field.name, offset, field.bits, field.meaning if offset else "1 in every answer")
        for field, offset in classifier.answer_layout
        if field.bits
    )
    halves = ", low word first" if classifier.sample_words > 1 else ""
    return [
        *registers,
        Register("sample", 0x060, "write", f"queues a row's next sample{halves}"),
        Register(
            "sample_op",
            0x064,
            "write",
            "queues what the next row is for; without it, a row is a `query`",
            sample_op_fields(classifier),
        ),
        Register("answer", 0x068, "read", "takes a row's answer, or gives 0 if none is waiting", answer),
        Register(
            "answer_name",
            0x06C,
            "read",
            "the name stored or identified in that answer, or else its best match",
        ),
    ]
