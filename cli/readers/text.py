"""Files as bytes and as text, with the size limit and the messages that every reader shares."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from neural_cortex.golden.errors import InputError

from ..output import notice

MAX_FILE_BYTES = 1 << 28
STANDARD_INPUT = Path("-")

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_ENCODINGS = frozenset({"utf-8", "utf-8-sig", "utf-16le", "utf-16be", "windows-1252"})


def suffix_of(path: Path) -> str:
    """The extension in lower case, looking through that of a compressed file."""
    return (Path(path.stem) if path.suffix.lower() in (".gz", ".bz2", ".xz") else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """A file or standard input, unpacked if it is compressed."""
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) <= MAX_FILE_BYTES and (decompressor := _DECOMPRESSORS.get(data[:3])):
        try:
            data = decompressor(io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{path} is compressed, but damaged or cut short ({error})") from None
    check_size(path, len(data))
    return data


def check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} holds too many bytes; the limit is {MAX_FILE_BYTES:,}, once unpacked")


def decode(path: Path, data: bytes) -> str:
    """The text, without a byte-order mark and with every line end as a newline."""
    from turbohtml.detect import Detection, detect  # Commands that read no text need not load it.

    encoding = detect(data or b"\n", Detection(allowed=_ENCODINGS)).encoding
    try:
        text = io.TextIOWrapper(io.BytesIO(data), str(encoding)).read().removeprefix("\ufeff")
    except (LookupError, UnicodeError):  # If no encoding fits, its name is None.
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8") from None
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(f"{path}, line {line}: a NUL character; save the file as plain UTF-8 text")
    if encoding == "windows-1252" and not text.isascii():
        notice(f"{path} is not UTF-8, so it is read as Windows-1252")
    return text
