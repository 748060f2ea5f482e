"""Builds kept between runs, each in a folder named by a hash of all that went into it."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from neural_cortex.golden.errors import RunError

CACHE_VARIABLE = "NEURAL_CORTEX_CACHE"
KEPT_DAYS = 30
_CHECKSUMS = ".checksums"


def cache_folder() -> Path:
    return Path(
        os.environ.get(CACHE_VARIABLE) or user_cache_path("neural-cortex", appauthor=False)
    ).absolute()


def cached(kind: str, inputs: Iterable[object], build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills from these inputs. Of several processes, one builds and the rest wait.

    A folder whose files have since been damaged or deleted is built again.
    """
    digest = hashlib.sha256(repr([str(part) for part in inputs]).encode()).hexdigest()[:24]
    folder = cache_folder() / "builds" / f"{kind}-{digest}"
    if not _is_intact(folder):
        with locked(folder, CACHE_VARIABLE):
            if not _is_intact(folder):
                _build_atomically(folder, build)
                _drop_unused(folder.parent)
    with contextlib.suppress(OSError):  # a read-only cache still serves what it holds
        os.utime(folder)
    return folder


@contextlib.contextmanager
def locked(folder: Path, variable: str) -> Iterator[None]:
    """An exclusive lock on `folder`. If it is read-only, the error names the `variable` that moves it."""
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder.parent).close()
        lock.acquire()
    except OSError as error:
        raise RunError(
            f"cannot write in {folder.parent} ({error.strerror}); set {variable} to a writable folder"
        ) from None
    try:
        yield
    finally:
        lock.release()


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())


def _is_intact(folder: Path) -> bool:
    try:
        checksums = json.loads(folder.with_suffix(_CHECKSUMS).read_bytes())
        return folder.is_dir() and all(_checksum(folder / name) == crc for name, crc in checksums.items())
    except (OSError, ValueError, AttributeError):
        return False


def _build_atomically(folder: Path, build: Callable[[Path], object]) -> None:
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        build(partial)
        files = filter(Path.is_file, partial.rglob("*"))
        checksums = {str(file.relative_to(partial)): _checksum(file) for file in files}
        shutil.rmtree(folder, ignore_errors=True)
        folder.with_suffix(_CHECKSUMS).write_text(json.dumps(checksums), encoding="utf-8")
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _drop_unused(builds: Path) -> None:
    oldest = time.time() - KEPT_DAYS * 24 * 3600
    for lock in builds.glob("*.lock"):
        folder = lock.with_suffix("")
        try:
            if folder.stat().st_mtime < oldest:
                # It is renamed first, so that no process ever sees half a build.
                shutil.rmtree(folder.rename(folder.with_suffix(".partial")))
                lock.unlink()
                folder.with_suffix(_CHECKSUMS).unlink()
        except OSError:
            continue  # another process is building it, or has just dropped it
