"""Writing a core's deliverable, with the vectors and latencies that need the golden model and a simulator."""

import hashlib
import itertools
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import backup_path
from neural_cortex.golden.state import State
from neural_cortex.hdl.designs import check_size, parts_of
from neural_cortex.hdl.export import Deliverable
from neural_cortex.hdl.export.names import DEFAULT_NAME

from .latency import measure_latency
from .vectors import bench_vectors


def write_verilog(
    design: Config | State,
    directory: str | os.PathLike[str],
    *,
    name: str = DEFAULT_NAME,
    bus: str = "native",
    bus_clock: bool = False,
    notice: Callable[[str], object] = print,
) -> list[Path]:
    """Write `NAME.v` and the files that go with it, and list them. A `State` gives a preloaded core.

    A file in the way that this function did not write, or that was edited since, is kept under another name.
    Files that an earlier design of this name left behind are removed.
    """
    config, contents, _ = parts_of(design)
    check_size(config)
    deliverable = Deliverable(design, name, bus, bus_clock=bus_clock)
    folder = Path(directory)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    vectors = bench_vectors(config, contents, deliverable.classifier)
    files = deliverable.files(vectors, measure_latency(config, contents, vectors.operations[0]))
    folder.mkdir(parents=True, exist_ok=True)
    _write({folder / file: data for file, data in files.items()}, folder / f"{name}.sha256", notice)
    return [folder / file for file in files]


def _write(files: Mapping[Path, bytes], checksums: Path, notice: Callable[[str], object]) -> None:
    def line(path: Path, data: bytes) -> bytes:
        return f"{hashlib.sha256(data).hexdigest()}  {path.name}\n".encode()

    def remove_or_back_up(path: Path) -> None:
        if line(path, path.read_bytes()) in written_before:
            path.unlink()
            return
        spare = path.rename(backup_path(path))
        notice(f"{path} held changes of yours, so it is kept as {spare.name}")

    written_before = checksums.read_bytes() if checksums.exists() else b""
    for path in checksums.parent.iterdir():
        listed = os.fsencode(f"  {path.name}\n") in written_before
        if (listed or path in files) and path.read_bytes() != files.get(path):
            remove_or_back_up(path)
    for path, data in files.items():
        path.write_bytes(data)
    checksums.write_bytes(b"".join(itertools.starmap(line, files.items())))
