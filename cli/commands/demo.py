"""`neural-cortex demo`: the paper's book index, on the text of Python's own help topics, in RTL."""

import argparse
import random
import textwrap
from pydoc_data.topics import topics
from typing import NamedTuple

import numpy as np

from neural_cortex.golden.encoders import WordEncoder
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_results
from neural_cortex.sim.index.interface import Index
from neural_cortex.sim.sizing.simulation import with_dense_columns
from neural_cortex.sim.toolchain.tools import fastest_simulator

from .. import options
from ..output import notice, write_report

_SHORTEST, _LONGEST = 20, 64  # distinct words in a paragraph
_LOST, _REPLACED = 0.4, 0.1  # shares of a passage's words
_EXAMPLES = 3


class _Case(NamedTuple):
    paragraphs: int
    passages: int
    columns: int
    lanes: int


_LARGE = _Case(paragraphs=1024, passages=2000, columns=4096, lanes=4)
_SMALL = _Case(paragraphs=16, passages=8, columns=512, lanes=1)


class DemoIndex(NamedTuple):
    config: IndexConfig
    stored: list[list[int]]
    queries: list[list[int]]
    book: dict[str, str]
    """Each stored paragraph, with its topic."""
    words: int
    passages: list[str]
    sources: list[int]
    """The paragraph that each passage was made from."""


def demo_index(seed: int = 0, case: _Case = _LARGE) -> DemoIndex:
    encoder = WordEncoder()
    book = _paragraphs(encoder, case.paragraphs)
    texts = list(book)
    stored = encoder.encode(texts, learn=True, columns=case.columns)
    chance, words = random.Random(seed), list(encoder.vocabulary)
    sources = chance.choices(range(len(texts)), k=case.passages)
    passages = [_damaged(texts[source], words, chance) for source in sources]
    queries = [query[:_LONGEST] for query in encoder.encode(passages, learn=False, columns=case.columns)]
    config = IndexConfig(
        regions=1,
        columns=case.columns,
        names=case.paragraphs,
        max_features=_LONGEST,
        lanes=case.lanes,
        accept="query",
        threshold=60,
    )
    if case is _LARGE:
        work = Operations.concatenate([Operations.of(Op.STORE, stored), Operations.of(Op.QUERY, queries)])
        config = with_dense_columns(config, work, keep_lanes=True)
    return DemoIndex(config, stored, queries, book, len(words), passages, sources)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "--backend")
    parser.add_argument(
        "--seed", type=options.whole_number, default=0, help="chooses the damage (default: 0)"
    )
    options.add(parser, "--report")


def run(arguments: argparse.Namespace) -> int:
    backend = fastest_simulator() if arguments.backend == "rtl" else arguments.backend
    if backend == "golden":
        raise InputError("the demo checks RTL against the golden model, so its back end cannot be golden")
    case = _LARGE if backend in ("verilator", "cxxrtl") else _SMALL
    config, stored, queries, book, words, passages, sources = demo_index(arguments.seed, case)
    texts = list(book)

    print(
        f"Indexing {len(texts):,} paragraphs of Python's help topics by their {words:,} words.",
        flush=True,
    )
    with Index(config, backend=backend) as rtl:
        stores, found = rtl.store(stored), rtl.query(queries)
    golden = Index(config, backend="golden")
    pairs = (stores, golden.store(stored)), (found, golden.query(queries))
    agreed = all(np.array_equal(encode_results(config, a), encode_results(config, b)) for a, b in pairs)

    damage = f"{_LOST:.0%} of their words lost and {_REPLACED:.0%} replaced"
    print(f"Looking up {len(passages):,} passages with {damage}.")
    for row in range(_EXAMPLES):
        print(f"\n  passage  {_shortened(passages[row])}")
        if (name := found.name[row]) in range(len(texts)):
            print(f"  found    {_shortened(texts[name])}")
            shared = f"{found.score[row]} of {len(queries[row])} words"
            print(f"           in {book[texts[name]]!r}, sharing {shared}")
        else:
            print("  found    nothing close enough")

    assert found.cycles is not None and stores.cycles is not None
    right, cycles = int((found.name == sources).sum()), int(stores.cycles.sum() + found.cycles.sum())
    print(f"\nRight paragraph:    {right:,} of {len(passages):,} passages")
    print(f"Golden model:       {'agrees with every answer' if agreed else 'DISAGREES with the RTL'}")
    print(f"Cycles per query:   {found.cycles.mean():,.0f}")
    print(f"Simulation speed:   {cycles / rtl.seconds:,.0f} cycles/s on {rtl.backend}")
    if arguments.backend == "rtl" and case is _SMALL:
        notice(
            "\nThere is no C++ compiler here, so this was a small case on Amaranth's simulator. For the fast "
            "path, install g++ or clang++, or run `neural-cortex doctor --install`."
        )
    report = {"backend": rtl.backend, "operations": len(texts) + len(passages), "cycles": cycles}
    write_report(
        arguments.report,
        report | {"seconds": rtl.seconds, "passages": len(passages), "right": right, "agreed": agreed},
    )
    return 0 if agreed else 1


def _paragraphs(encoder: WordEncoder, count: int) -> dict[str, str]:
    """Up to `count` paragraphs with their topics. Topics quote each other, so repeats are left out."""
    by_words: dict[frozenset[str], tuple[str, str]] = {}
    for topic, text in sorted(topics.items()):
        for paragraph in text.split("\n\n"):
            terms = encoder.terms(paragraph)
            if _SHORTEST <= len(terms) <= _LONGEST and "---" not in paragraph:
                by_words.setdefault(frozenset(terms), (" ".join(paragraph.split()), topic))
    return dict(list(by_words.values())[:count])


def _damaged(text: str, vocabulary: list[str], chance: random.Random) -> str:
    rolls = ((word, chance.random()) for word in text.split())
    return " ".join(
        chance.choice(vocabulary) if roll < _LOST + _REPLACED else word
        for word, roll in rolls
        if roll >= _LOST
    )


def _shortened(text: str) -> str:
    return textwrap.shorten(text, 88, placeholder=" ...").encode("ascii", "replace").decode()
