"""Saved state: one file that holds a design's configuration, encoder and contents.

The file is a NumPy `.npz` archive with no pickle: `header.json`, and an `.npy` member per array. The
archive's comment, which is its last 64 bytes, is the SHA-256 of all that comes before.
"""

import hashlib
import io
import json
import os
import secrets
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from .config import Config, Contents
from .designs import check_contents, config_from_tables
from .errors import InputError
from .files import refuse_other_kind
from .moves import from_format_1, from_format_2, moved

VERSION = 3
MAX_STATE_BYTES = 1 << 33
_HEADER = "header.json"
_ZIP_SIGNATURE = b"PK\x03\x04"
_FIRST_NAME_AT = 30  # A ZIP archive has the name of its first member at this offset.
_DIGEST_BYTES = 64


@dataclass(frozen=True, eq=False)
class State:
    """Contents, with a configuration that is checked to hold them and the encoder that made the features."""

    config: Config
    contents: Contents
    encoder: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        check_contents(self.config, self.contents)

    def moved_to(self, config: Config, *, keep_settings: bool = False) -> Self:
        """The same contents under another configuration, such as another engine or more names.

        Unless `keep_settings`, a run-time setting in which the two differ takes the new one's value.
        """
        contents = moved(self.contents, self.config, config, keep_settings=keep_settings)
        return type(self)(config, contents, self.encoder)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write beside `path`, then rename, so that an interrupted save leaves the old file whole."""
        check_replaceable(path)
        target = Path(path).resolve()
        partial = target.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            with partial.open("xb") as file:
                file.write(self._to_bytes())
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        finally:
            partial.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with Path(path).open("rb") as file:
            data = file.read(len(_ZIP_SIGNATURE))
            if data != _ZIP_SIGNATURE or os.fstat(file.fileno()).st_size > MAX_STATE_BYTES:
                raise InputError(f"{path}: not a saved state, or a damaged one")
            data += file.read()
        if _digest(data[:-_DIGEST_BYTES]) != data[-_DIGEST_BYTES:]:
            raise InputError(f"{path}: truncated, damaged or not a saved state: its checksum is wrong")
        try:
            return cls._from_bytes(data)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except Exception as error:  # zipfile, json and NumPy each raise several kinds of error.
            raise InputError(f"{path}: not a well-formed saved state ({type(error).__name__})") from None

    def _to_bytes(self) -> bytes:
        header = {
            "version": VERSION,
            "config": {self.config.table: self.config.to_table()},
            "encoder": self.encoder,
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = bytes(_DIGEST_BYTES)
            with archive.open(_HEADER, "w") as member:
                member.write(json.dumps(header).encode())
            for name, array in self.contents.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        body = buffer.getvalue()[:-_DIGEST_BYTES]
        return body + _digest(body)

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_STATE_BYTES:
                raise InputError(f"a saved state holds at most {MAX_STATE_BYTES:,} bytes")
            header = json.loads(archive.read(_HEADER))
            if header["version"] not in range(1, VERSION + 1):
                raise InputError(
                    f"saved in format {header['version']} by a newer neural-cortex; "
                    f"this one reads formats up to {VERSION}, so upgrade it"
                )
            contents = {
                name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name != _HEADER
            }
        config, encoder = config_from_tables(dict(header["config"])), header["encoder"]
        if not isinstance(encoder, dict | None):
            raise InputError("the saved encoder is damaged")
        current = from_format_1(contents, config) if header["version"] == 1 else contents
        config = from_format_2(config, encoder) if header["version"] < 3 else config
        return cls(config, current, encoder)


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """A state may replace another, even a damaged one, but no other file."""

    def is_state(file: BinaryIO) -> bool:
        start = file.read(_FIRST_NAME_AT + len(_HEADER))
        return start.startswith(_ZIP_SIGNATURE) and start.endswith(_HEADER.encode())

    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path}: a state can replace only an ordinary file")
    refuse_other_kind(path, "a saved state", is_state)


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()
