"""The register map of a design, for its RTL, datasheet and C header."""

import json
import zlib
from dataclasses import dataclass

from neural_cortex.golden.config import Config

ADDRESS_BITS = 12
REGISTER_BITS = 32
IDENTITY = int.from_bytes(b"NCTX", "big")

_SETTINGS_BASE = 0x100
_STATUS_COUNTS_BASE = 0x200


@dataclass(frozen=True)
class Register:
    name: str
    address: int
    access: str
    meaning: str


def fingerprint(config: Config) -> int:
    """A number by which software can tell that it was compiled for this configuration."""
    return zlib.crc32(json.dumps({config.table: config.to_table()}, sort_keys=True).encode())


def register_map(config: Config) -> list[Register]:
    fixed = [
        ("identity", "read", f"0x{IDENTITY:08X}"),
        ("fingerprint", "read", f"0x{fingerprint(config):08X}, a checksum of the configuration"),
        ("busy", "read", "1 while an operation or a setting is under way"),
        ("clear_counters", "write", "1 zeroes every counter"),
        ("clocks", "read", "counts clocks"),
        ("busy_clocks", "read", "counts clocks with `busy` set"),
        ("operations", "read", "counts operations taken on `s_axis`"),
        ("results", "read", "counts results given on `m_axis`"),
    ]
    return [
        *(Register(name, 4 * place, access, meaning) for place, (name, access, meaning) in enumerate(fixed)),
        *(
            Register(
                f"setting_{s.name}",
                _SETTINGS_BASE + 4 * place,
                "read, write",
                f"{s.meaning}; 0 to {s.maximum:,}",
            )
            for place, s in enumerate(config.settings)
        ),
        *(
            Register(
                f"count_{name}", _STATUS_COUNTS_BASE + 4 * status, "read", f"counts results that are `{name}`"
            )
            for status, name in ((status, status.name.lower()) for status in config.statuses)
        ),
    ]
