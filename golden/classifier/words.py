"""Rows of a table as a classifier block's samples, and the answers that a correct block gives."""

import numpy as np
from numpy.typing import ArrayLike

from ..encoders import NumericColumn
from ..encoders.numeric import as_floats
from ..encoders.table import BYTES_PER_BEAT, Data
from ..index.codes import Op, Status
from ..index.model import IndexModel
from ..index.operations import NO_NAME, Operations
from ..index.patterns import GAP, Integers, Patterns
from ..layout import Words
from .config import ClassifierConfig


def samples_of(config: ClassifierConfig, data: Data) -> Integers:
    """Each row's samples, shaped (rows, inputs). A watched column that `data` lacks is missing."""
    encoder = config.encoder
    samples = np.full((len(data[encoder.fields[0].name]), len(encoder.inputs)), config.missing)
    for place, column in enumerate(encoder.inputs):
        if column.name not in data:
            continue
        if isinstance(column, NumericColumn):
            gaps = np.isnan(as_floats(data[column.name]))
            values = column.samples(data[column.name]).clip(-encoder.sample_limit, encoder.sample_limit)
        else:
            values = column.encode(data[column.name])
            gaps = values == GAP
        samples[~gaps, place] = values[~gaps]
    return samples


def encode_rows(
    config: ClassifierConfig, data: Data, op: Op = Op.QUERY, label: Integers | int = 0, *, pack: bool = True
) -> Words:
    """An operation for each row, as beats of `config.sample_layout`.

    With `pack`, a block that takes bytes gets each row that way, unless a sample is missing or is no byte.
    """
    samples = samples_of(config, data)
    rows, inputs = samples.shape
    limbs = samples.astype(f"<i{4 * config.sample_words}").view("<u4").reshape(rows, inputs, -1)
    packed = ((samples >= 0) & (samples <= 0xFF)).all(axis=1) & (pack and config.packs)
    if packed.any():
        padded = np.pad(samples[packed].astype(np.uint8), ((0, 0), (0, -inputs % BYTES_PER_BEAT)))
        limbs[packed, : config.row_beats(packed=True), 0] = padded.view("<u4")
    beats = np.where(packed, config.row_beats(packed=True), inputs)
    last = np.zeros(beats.sum(), bool)
    last[beats.cumsum() - 1] = True
    fields: dict[str, ArrayLike] = {
        "last": last,
        "op": op,
        "label": np.repeat(np.broadcast_to(label, rows), beats),
    }
    fields |= {"four_bytes": np.repeat(packed, beats)} if config.packs else {}
    return config.sample_layout.pack(
        len(last), {**fields, "value": limbs[np.arange(inputs) < beats[:, None]]}
    )


def answer_rows(
    config: ClassifierConfig, model: IndexModel, data: Data, op: Op = Op.QUERY, label: Integers | int = 0
) -> Words:
    """Run those operations on `model`, and give the block's results."""
    encoder = config.encoder
    features = encoder.encode(data) if op == Op.QUERY or encoder.far_columns else encoder.nearest(data)
    found = model.run(Operations.of(op, Patterns.from_matrix(features), label=label))
    vote = {name: getattr(found, name).clip(0) for name in config.vote}
    if op == Op.QUERY:
        lost = encoder.lost_far_rows(data, features, found.score, config.index.radius)
        lost &= found.code == Status.UNKNOWN
        guessed = model.run(Operations.of(op, Patterns.from_matrix(encoder.nearest(data)[lost])))
        for name, values in vote.items():
            values[lost] = getattr(guessed, name).clip(0)
    names = np.where(found.name == NO_NAME, found.match_names[:, 0].clip(0), found.name)
    scores = found.score.clip(0, (1 << config.answer_layout["score"].width) - 1)
    fields = {"status": found.code, "score": scores, "name": names, **vote}
    fields |= {"replaced": found.replaced} if config.index.replaces else {}
    return config.result_layout.pack(len(found), {"last": 1, **fields})
