"""Every proof, with its configuration."""

from dataclasses import replace
from functools import partial

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.pm.config import PMConfig

from .contract import control_keeps_contract, engine_keeps_contract
from .pm import core_is_sound, learning_stays_in_range
from .prover import Method, Proof
from .queues import chains_fit_their_queue, queue_keeps_order, rows_fit_their_queue
from .recounter import recounter_keeps_contract
from .scores import counters_add_up, scores_are_overlaps
from .selector import selector_keeps_contract
from .skipping import (
    bounded_engine,
    boxes_cover_their_rows,
    skipped_rows_are_below_the_floor,
    the_floor_is_reached,
)
from .streams import result_holds

LIST = IndexConfig(regions=2, columns=2, names=2, lanes=1, epoch_bits=2)
POOL = IndexConfig(regions=1, columns=4, names=2, max_features=2, postings=3, top_k=2, epoch_bits=2)
BITMAP = replace(LIST, engine="bitmap")
RECOUNTED = replace(BITMAP, names=8, lanes=4, top_k=3)
DENSE = IndexConfig(regions=1, columns=2, names=2, lanes=1, dense=(1,))
SCAN = IndexConfig(regions=2, columns=1, names=4, lanes=2, top_k=2, engine="packed")
BOXED = IndexConfig(regions=2, columns=3, names=16, lanes=4, top_k=2, radius=1, engine="packed")
RANKED = IndexConfig(regions=2, columns=2, names=8, lanes=4, top_k=2)
JACCARD = IndexConfig(regions=2, columns=2, names=4, lanes=2, rank="jaccard")
COUNTERS = IndexConfig(regions=4, columns=8, names=5, lanes=1, radius=1, epoch_bits=2, context_bits=1)
PM = PMConfig(modules=2, inputs=2, weight_limit=5, predictor_bits=2, code_shift=0, idle_limit=2, hold_limit=3)


def _scores(config: IndexConfig, clocks: int, *, forgets: bool = False) -> Proof:
    return Proof(
        partial(scores_are_overlaps, config, clocks, forgets=forgets), Method.BOUNDED, clocks, clocks
    )


PROOFS = {
    "queue": Proof(partial(queue_keeps_order, 5), Method.INDUCTION, 3, 12),
    "counters": Proof(partial(counters_add_up, COUNTERS), Method.INDUCTION, 10, 16),
    "chain-queue": Proof(partial(chains_fit_their_queue, COUNTERS), Method.INDUCTION, 10, 20),
    "short-chain-queue": Proof(
        partial(chains_fit_their_queue, replace(LIST, names=32)), Method.INDUCTION, 8, 10
    ),
    "row-queue": Proof(
        partial(rows_fit_their_queue, replace(LIST, names=8, lanes=4, top_k=2), 6), Method.INDUCTION, 14, 30
    ),
    "short-row-queue": Proof(
        partial(rows_fit_their_queue, replace(LIST, names=8, lanes=2, top_k=2), 6, spaced=True),
        Method.BOUNDED,
        40,
        40,
    ),
    "list-stall": Proof(partial(result_holds, LIST), Method.INDUCTION, 2),
    "bitmap-stall": Proof(partial(result_holds, BITMAP), Method.INDUCTION, 2),
    "pm-update": Proof(
        partial(learning_stays_in_range, PMConfig(modules=8, inputs=4)), Method.INDUCTION, 2, 8
    ),
    "control": Proof(partial(control_keeps_contract, LIST), Method.PDR),
    "control-ranked": Proof(partial(control_keeps_contract, replace(POOL, label_bits=1)), Method.PDR),
    "control-taught": Proof(
        partial(control_keeps_contract, replace(LIST, label_bits=1, taught_bit=True, witnesses=2)), Method.PDR
    ),
    "control-replacing": Proof(
        partial(control_keeps_contract, replace(LIST, when_full="replace")), Method.PDR
    ),
    "list-engine": Proof(partial(engine_keeps_contract, LIST), Method.PDR),
    "bitmap-engine": Proof(partial(engine_keeps_contract, BITMAP), Method.PDR),
    "recounting-engine": Proof(partial(engine_keeps_contract, RECOUNTED), Method.PDR),
    "dense-engine": Proof(partial(engine_keeps_contract, DENSE, deep=True), Method.PDR, cover_depth=120),
    "scan-engine": Proof(partial(engine_keeps_contract, SCAN), Method.PDR),
    "packed-engine": Proof(
        partial(engine_keeps_contract, replace(SCAN, names=16, lanes=4), bounded_engine, deep=True),
        Method.PDR,
        cover_depth=120,
    ),
    "selector": Proof(partial(selector_keeps_contract, RANKED, 16), Method.PDR),
    "recounter": Proof(partial(recounter_keeps_contract, RECOUNTED, 3), Method.INDUCTION, 20),
    "pm-parallel": Proof(partial(core_is_sound, PM), Method.PDR),
    "pm-folded": Proof(partial(core_is_sound, replace(PM, fold=2)), Method.PDR),
    "pm-respond": Proof(partial(core_is_sound, replace(PM, respond=True)), Method.PDR),
    "list-scores": _scores(replace(LIST, names=3, top_k=3), 185),
    "list-forget": _scores(LIST, 270, forgets=True),
    "bitmap-scores": _scores(
        IndexConfig(regions=3, columns=3, names=3, lanes=2, top_k=3, engine="bitmap"), 150
    ),
    "bitmap-forget": _scores(replace(BITMAP, top_k=2), 180, forgets=True),
    "packed-boxes": Proof(partial(boxes_cover_their_rows, BOXED, 56), Method.BOUNDED, 56, 56),
    "packed-skips": Proof(
        partial(skipped_rows_are_below_the_floor, BOXED, 120), Method.BOUNDED_CADICAL, 120, 120
    ),
    "floor": Proof(partial(the_floor_is_reached, RANKED, 3), Method.BOUNDED_CADICAL, 24, 24),
    "jaccard-floor": Proof(partial(the_floor_is_reached, JACCARD, 3), Method.BOUNDED_CADICAL, 36, 36),
}
