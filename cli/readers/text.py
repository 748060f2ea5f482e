"""Files as bytes and as text, with the size limit and the messages that every reader shares."""

import importlib
import io
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from neural_cortex.golden.errors import InputError

from ..output import notice

MAX_FILE_BYTES = 1 << 28
STANDARD_INPUT = Path("-")

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_SIGNATURES = {b"\x1f\x8b": "gzip", b"BZh91AY&SY": "bz2", b"\xfd7zXZ\0": "lzma"}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def suffix_of(path: Path) -> str:
    """The extension in lower case, looking through that of a compressed file."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSORS else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """A file or standard input, unpacked if it is compressed."""
    if path != STANDARD_INPUT:
        check_size(path, path.stat().st_size)
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
        data = _within_limit(path, file)
    for signature, module in _SIGNATURES.items():
        if data.startswith(signature):
            try:
                return _within_limit(path, importlib.import_module(module).open(io.BytesIO(data)))
            except InputError:
                raise
            except Exception as error:  # Each compressor has errors of its own types.
                raise InputError(f"{path} is compressed, but damaged or cut short ({error})") from None
    return data


def _within_limit(path: Path, file: IO[bytes]) -> bytes:
    data = io.BytesIO()
    while block := file.read(1 << 20):
        data.write(block)
        check_size(path, data.tell())
    return data.getvalue()


def check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} holds too many bytes; the limit is {MAX_FILE_BYTES:,}, once unpacked")


def read_text(path: Path) -> str:
    return decode(path, read_bytes(path))


def _encoding(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:  # Most files are, and loading chardet would slow every start.
        return "ascii"
    import chardet

    return chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))["encoding"] or "utf-8"


def decode(path: Path, data: bytes) -> str:
    """The text, without a byte-order mark and with every line end as a newline."""
    encoding = _encoding(data)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8") from None
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(f"{path}, line {line}: a NUL character; save the file as plain UTF-8 text")
    if encoding == "Windows-1252":
        notice(f"{path} is not UTF-8, so it is read as Windows-1252")
    return text
