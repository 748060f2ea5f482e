"""The room that an encoder with a projection takes on a board, beside its index."""

from dataclasses import replace
from functools import lru_cache

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.projection import WEIGHT_BITS
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import ENGINES

from ..devices.board import Board
from ..devices.chips import RESOURCE_NAMES, Resources
from ..devices.ram_forms import rams_in
from ..encoders.lanes import factor_bits
from ..encoders.projection import multipliers
from ..encoders.table import SampleEncoder
from .logic import count_parts
from .resources import placed_parts, resources_of


def encoder_for(encoder: TableEncoder, board: Board) -> TableEncoder:
    """The encoder, taking a sample a clock if the board lacks the multipliers for four. Its features stay."""
    if encoder.projection and encoder.samples_per_beat > 1 and multipliers(encoder) > board.chip.multipliers:
        return replace(encoder, projection=replace(encoder.projection, may_pack=False))
    return encoder


@lru_cache(maxsize=16)
def encoder_resources(encoder: TableEncoder, board: Board) -> Resources:
    """An estimate, in which the memories are placed as a build places them."""
    widest = next(name for name, kind in ENGINES.items() if kind.vector_per_beat)
    index = IndexConfig(encoder.regions, encoder.columns, names=1024, engine=widest, label_bits=4)

    def component() -> SampleEncoder:
        return SampleEncoder(encoder, index, repeats_far=True)

    logic = count_parts(component(), multipliers=board.chip.multipliers)
    dsps = multipliers(encoder) if multipliers(encoder) <= board.chip.multipliers else 0
    if dsps:
        logic["carry"] = max(logic["carry"] - dsps * factor_bits(encoder) * WEIGHT_BITS, 0)
    rams = tuple(rams_in(component()))
    return resources_of(placed_parts(logic, rams, board), rams, board)._replace(dsps=dsps)


def board_beside(encoder: TableEncoder, board: Board) -> Board:
    """What `encoder_for` this board leaves of it for the index. With no projection, that is all of it."""
    if not encoder.projection:
        return board
    needed = encoder_resources(encoder_for(encoder, board), board)._replace(dsps=0)  # an index needs none
    for name, wanted, available in zip(RESOURCE_NAMES.values(), needed, board.capacity, strict=True):
        if wanted and wanted >= available:
            raise RunError(
                f"the encoder's projection needs about {wanted:,} {name}, and {board.name} has {available:,}"
            )
    left = Resources(*(available - wanted for wanted, available in zip(needed, board.capacity, strict=True)))
    return replace(board, chip=board.chip._replace(capacity=left))
