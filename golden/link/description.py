"""What a board says about itself, so that a host needs no file."""

import dataclasses
import json
import zlib
from typing import NamedTuple

from ..config import Config
from ..designs import config_from_tables
from ..errors import RunError

VERSION = 1
_RAW_DEFLATE = -15


class Description(NamedTuple):
    config: Config
    clock_mhz: float
    buffer_bytes: int
    """The size of the command buffer. The result buffer has half as many."""
    patience: int
    settings: list[int]
    """The value of each of `config.settings` at power-on."""

    def to_bytes(self) -> bytes:
        # Defaults are left out, so that the text fits half of a small block RAM.
        defaults = {field.name: field.default for field in dataclasses.fields(self.config)}
        table = {key: value for key, value in self.config.to_table().items() if value != defaults[key]}
        fields = [VERSION, {self.config.table: table}, _fingerprint(self.config), *self[1:]]
        return zlib.compress(json.dumps(fields, separators=(",", ":")).encode(), 9, _RAW_DEFLATE)

    def with_room(self) -> "Description":
        """With buffers doubled until the description fits the half of one that holds it."""
        fits = 2 * len(self.to_bytes()) <= self.buffer_bytes
        return self if fits else self._replace(buffer_bytes=2 * self.buffer_bytes).with_room()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Description":
        try:
            version, tables, fingerprint, *rest = json.loads(zlib.decompress(data, _RAW_DEFLATE))
            description = cls(config_from_tables(tables), *rest)
            if (version, fingerprint) == (VERSION, _fingerprint(description.config)):
                return description
        except (ValueError, TypeError, zlib.error):
            pass
        raise RunError("the board's bitstream is from another version of neural-cortex; build it again")


def _fingerprint(config: Config) -> int:
    """Changes if another version reads the same table as other values or word layouts."""
    fields = (*config.command_layout.fields, *config.result_layout.fields)
    return zlib.crc32(
        json.dumps([config.to_table(), [(field.name, field.bits) for field in fields]]).encode()
    )
