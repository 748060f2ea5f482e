"""`images`, `run` and `compare` on folders of pictures."""

import argparse
import collections
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.images.config import ImageConfig
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.operations import Results
from neural_cortex.golden.state import State
from neural_cortex.sim.images.interface import Images, picture_steps

from ..options import pattern_files
from ..output import notice, progress, write_report, write_rows
from ..overwriting import refuse_overwriting_inputs
from ..readers.pictures import Folder, extents, read_folder, read_picture
from .album import Album, captions, digest_of
from .hierarchy import compare_steps
from .image_plots import MOST_ROWS, Tile, plot_matches

Stages = list[tuple[Op, Folder]]

_SCALE_TOLERATED = 0.08
_COLUMNS = ("file", "status", "best", "score", "cycles")


def run(arguments: argparse.Namespace, config: ImageConfig, state: State | None) -> int:
    album = Album.of(state, config.side, arguments.load)
    return identify(arguments, config, state, album, without_known(read_stages(arguments, config), album))


def compare(arguments: argparse.Namespace, config: ImageConfig, state: State | None) -> int:
    stages = read_stages(arguments, config)
    steps = [step for op, folder in stages for step in picture_steps(config, op, folder.pictures)]
    return compare_steps(arguments, config, state, steps) or _problem_status(stages)


def read_stages(arguments: argparse.Namespace, config: ImageConfig) -> Stages:
    """Read each folder once, and name the files that cannot be used."""
    if arguments.ops:
        raise InputError("an [images] design takes folders with --store, --learn or --query, not --ops")
    folders = [
        (config.learning_op if op == "LEARN" else Op[op], path) for op, path in pattern_files(arguments)
    ]
    read = {path: read_folder(path, config.side) for path in dict.fromkeys(path for _, path in folders)}
    files = [path for folder in read.values() for path in (*folder.paths, *folder.problems)]
    refuse_overwriting_inputs(arguments, files)
    for path, folder in read.items():
        for problem in folder.problems.values():
            notice(f"neural-cortex: {problem}")
        if folder.skipped:
            count, first = len(folder.skipped), folder.skipped[0].name
            notice(f"Left out {count:,} of the entries in {path}, such as {first!r}: not picture files.")
    return [(op, read[path]) for op, path in folders]


def without_known(stages: Stages, album: Album) -> Stages:
    """A second copy of a picture would tie with the first, so distorted queries would fail the margin."""
    known = {entry.digest: entry.path for entry in album.entries.values()}
    kept, repeats = [], 0
    for op, folder in stages:
        if op != Op.QUERY:
            new = []
            for row, (path, digest) in enumerate(
                zip(folder.paths, map(digest_of, folder.pictures), strict=True)
            ):
                if digest not in known:
                    known[digest] = path
                    new.append(row)
                elif known[digest].name != path.name:
                    notice(f"{path} has the same ink as {known[digest].name}, and is known by that name.")
            repeats += len(folder.paths) - len(new)
            folder = folder._replace(paths=[folder.paths[row] for row in new], pictures=folder.pictures[new])
        kept.append((op, folder))
    if repeats:
        notice(f"Left out {repeats:,} of the pictures, which were already learned.")
    return kept


def identify(
    arguments: argparse.Namespace,
    config: ImageConfig,
    state: State | None,
    album: Album,
    stages: Stages,
    top_k: int = 1,
) -> int:
    """Run the stages in order, print a line for each query, and give the exit status.

    A `top_k` above the configuration's is for this run only, and is not saved.
    """
    files = captions(
        path for op, folder in stages if op == Op.QUERY for path in (*folder.paths, *folder.problems)
    )
    rows: list[dict[str, Any]] = []
    sheet: list[list[Tile]] = []
    learned: collections.Counter[str] = collections.Counter()
    cycles: collections.Counter[Op] = collections.Counter()
    running = dataclasses.replace(config, top_k=max(config.top_k, top_k))
    contents = state.moved_to(running, keep_settings=True).contents if state else None
    with Images(running, backend=arguments.backend, contents=contents, waves=arguments.waves) as images:
        for op, folder in stages:
            if op == Op.QUERY:
                results, asked = _query(images, folder, album)
                rows += sorted(_rows(folder, results, album, files), key=lambda row: row["file"])
                sheet += _tiles(asked, results, album, files, MOST_ROWS - len(sheet) if arguments.plot else 0)
            else:
                results = _learn(images, op, folder, album)
                learned.update(results.status.tolist())
            cycles[op] += 0 if results.cycles is None else int(results.cycles.sum())
        if arguments.save:
            reached = State(running, images.contents(), album.to_json(arguments.save))
            reached.moved_to(config, keep_settings=True).save(arguments.save)

    timed = images.is_clocked
    report = {
        "backend": images.backend,
        "operations": sum(len(folder.paths) for _, folder in stages),
        "stored": learned["stored"],
        "learned": dict(learned),
        "queries": len(rows),
        "statuses": dict(collections.Counter(row["status"] for row in rows)),
        "cycles": cycles.total() if timed else None,
        "query_cycles": cycles[Op.QUERY] if timed else None,
        "seconds": images.seconds,
        "problems": list(
            {path: text for _, folder in stages for path, text in folder.problems.items()}.values()
        ),
        "config": running.to_table(),
    }
    write_report(arguments.report, report)
    if sheet:
        plot_matches(arguments.plot, sheet)
    if arguments.plot and len(sheet) < max(len(rows), 1):
        notice(
            f"The plot shows the first {len(sheet)} usable queries."
            if sheet
            else "There is no query to plot."
        )
    if rows:
        write_rows(rows, arguments.format, [key for key in _COLUMNS if timed or key != "cycles"])
    _summarise(report)
    return _problem_status(stages) or int(bool(learned["full"] or learned["invalid"]))


def _learn(images: Images, op: Op, folder: Folder, album: Album) -> Results:
    with progress(len(folder.paths), "learning", "picture") as advance:
        results = (images.store if op == Op.STORE else images.learn)(folder.pictures, advance)
    album.add(np.where(results.code == Status.STORED, results.name, -1), folder)
    for path, code, name in zip(folder.paths, results.code, results.name.tolist(), strict=True):
        if code == Status.IDENTIFIED:
            notice(f"{path} was not stored: it was taken for {album.file(name)}.")
        elif code == Status.FULL:
            keys = "names, codes or postings" if images.config.preset == "paper" else "names"
            notice(f"neural-cortex: {path} was not stored: the memory is full; raise [images] {keys}")
        elif code == Status.INVALID:
            notice(f"neural-cortex: {path} was not stored: it has no features")
    return results


def _query(images: Images, folder: Folder, album: Album) -> tuple[Results, Folder]:
    """The results, and the pictures in the form that gave them.

    An unknown picture with unusual margins is fitted again, at the size of the learned ones.
    """
    with progress(len(folder.paths), "querying", "picture") as advance:
        results = images.query(folder.pictures, advance)
    if (extent := album.usual_extent) is None:
        return results, folder
    unusual = np.abs(extents(folder.pictures) / extent - 1) > _SCALE_TOLERATED
    rows = np.flatnonzero(unusual & (results.code == Status.UNKNOWN))
    refitted = folder.pictures[rows]
    for picture, row in zip(refitted, rows, strict=True):
        picture[:] = read_picture(folder.paths[row], images.config.side, extent)
    again = images.query(refitted)
    if results.cycles is not None and again.cycles is not None:
        results.cycles[rows] += again.cycles
    better = (again.code == Status.IDENTIFIED) & (again.score > results.score[rows])
    rows = rows[better]
    results.code[rows], results.name[rows] = again.code[better], again.name[better]
    results.set_matches(rows, again.match_names[better], again.match_scores[better])
    pictures = folder.pictures.copy()
    pictures[rows] = refitted[better]
    return results, folder._replace(pictures=pictures)


def _rows(folder: Folder, results: Results, album: Album, files: dict[Path, str]) -> Iterator[dict[str, Any]]:
    for path, record in zip(folder.paths, results.records(), strict=True):
        matches = [{"file": album.file(match["name"]), **match} for match in record["matches"]]
        first = matches[0] if matches else {}
        yield {
            "file": files[path],
            "status": record["status"],
            "best": first.get("file"),
            "score": first.get("score"),
            "matches": matches,
            "cycles": record["cycles"],
        }
    for path, problem in folder.problems.items():
        unanswered: dict[str, Any] = {"best": None, "score": None, "matches": [], "cycles": None}
        yield {"file": files[path], "status": "invalid", **unanswered, "problem": problem}


def _tiles(
    folder: Folder, results: Results, album: Album, files: dict[Path, str], count: int
) -> list[list[Tile]]:
    sheet = []
    for path, picture, record in zip(folder.paths[:count], folder.pictures, results.records(), strict=False):
        sheet.append([Tile(picture, files[path], record["status"])])
        for name, score in (match.values() for match in record["matches"]):
            sheet[-1].append(Tile(album.picture(name), album.file(name), f"score {score}"))
    return sheet


def _summarise(report: dict[str, Any]) -> None:
    statuses = ", ".join(f"{count:,} {status}" for status, count in report["statuses"].items())
    cycles = "" if report["cycles"] is None else f"{report['cycles']:,} cycles, "
    offered = sum(report["learned"].values())
    work = f"Stored {report['stored']:,} of {offered:,} pictures" if offered else "Ran"
    notice(
        f"{work} on {report['backend']} ({cycles}{report['seconds']:.2f} s). Queries: {statuses or 'none'}."
    )
    if report["problems"]:
        notice(f"Files that could not be used, named above: {len(report['problems']):,}.")


def _problem_status(stages: Stages) -> int:
    return 2 if any(folder.problems for _, folder in stages) else 0
