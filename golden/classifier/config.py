"""The word layouts of a classifier block."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from ..config import Config, Setting
from ..encoders import TableEncoder, encoder_from_json
from ..index.codes import Op, Status
from ..index.config import IndexConfig
from ..layout import LIMB_BITS, Field, Layout


@dataclass(frozen=True)
class ClassifierConfig(Config):
    """An index with the encoder of its saved state. It has no table of its own, and gives the index's.

    Its commands are samples and its results are answers. With `takes_encoded`, the index's own commands and
    results share those streams, and each word says which kind it is.
    """

    index: IndexConfig
    encoder: TableEncoder
    takes_encoded: bool = False

    table = IndexConfig.table
    ops = Op
    statuses = Status

    @classmethod
    def of(cls, config: Config, saved: dict[str, Any] | None, *, takes_encoded: bool = False) -> Self | None:
        """The block for a state's configuration and encoder, or None if it has no table encoder."""
        if isinstance(config, IndexConfig) and isinstance(encoder := encoder_from_json(saved), TableEncoder):
            return cls(config, encoder, takes_encoded)
        return None

    def to_table(self) -> dict[str, Any]:
        return self.index.to_table()

    @property
    def parts(self) -> tuple[IndexConfig]:
        return (self.index,)

    @property
    def settings(self) -> tuple[Setting, ...]:
        return self.index.settings

    @property
    def missing(self) -> int:
        """The sample that marks a gap. No measurement gives it, because samples saturate one step above."""
        return -1 << self.encoder.sample_bits - 1

    @property
    def sample_words(self) -> int:
        return self.encoder.sample_bits // LIMB_BITS

    @property
    def packs(self) -> bool:
        """Whether it also takes rows as bytes, four to a beat."""
        return self.encoder.samples_per_beat > 1

    def row_beats(self, *, packed: bool = False) -> int:
        return -(-len(self.encoder.inputs) // (self.encoder.samples_per_beat if packed else 1))

    @property
    def _packed(self) -> list[Field]:
        meaning = "1 throughout a row whose values are four unsigned bytes each, lowest first"
        return [Field("four_bytes", 1, meaning)] * self.packs

    @cached_property
    def sample_layout(self) -> Layout:
        own = self.index.command_layout
        meaning = "a sample in two's complement; the most negative value marks a missing one"
        value = Field("value", LIMB_BITS, meaning, self.sample_words)
        return Layout(own["op"], own["argument"], own["label"], value, *self._packed)

    @cached_property
    def answer_layout(self) -> Layout:
        """One 32-bit word holds it all, so a score that needs more than the bits left saturates."""
        own = self.index.result_layout
        status = Field("status", own["status"].width, "the outcome")
        label = Field("label", own["label"].width, "the label voted for")
        meaning = f"how many of the best {self.index.witnesses} matches have that label"
        agreement = [Field("agreement", own["agreement"].width, meaning)] if self.index.witnesses else []
        replaced = [
            Field("replaced", 1, "1 if the row was stored in place of the oldest")
        ] * self.index.replaces
        score_bits = min(own["score"].width, LIMB_BITS - Layout(status, label, *agreement, *replaced).width)
        return Layout(
            status, label, Field("score", score_bits, "the best match's score"), *agreement, *replaced
        )

    @property
    def vote(self) -> tuple[str, ...]:
        """The fields of an answer that a far row may take from its second search."""
        return ("label", "agreement") if self.index.witnesses else ("label",)

    @cached_property
    def command_layout(self) -> Layout:
        if not self.takes_encoded:
            return self.sample_layout
        is_sample = Field("is_sample", 1, "1 on every beat of an operation that goes through the encoder")
        return Layout(
            *self.index.command_layout.fields[1:], is_sample, self.sample_layout["value"], *self._packed
        )

    @cached_property
    def result_layout(self) -> Layout:
        own = self.index.result_layout
        if self.takes_encoded:
            return Layout(
                *own.fields[1:], Field("answer", self.answer_layout.width, "0 in an encoded result")
            )
        name = Field("name", own["name"].width, "the name stored or identified, or else the best match")
        return Layout(*self.answer_layout.fields[1:], name)
