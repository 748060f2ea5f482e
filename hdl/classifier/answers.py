"""From an index's results to a classifier's answers: the counterpart of `golden/classifier/words.py`."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.index.codes import Status

from ..core import struct_of

_NOTES = 8
"""The most commands that may be in the index at once."""


class AnswerMaker(wiring.Component):
    """Reduces each result of the index to one word, which is valid a clock after the result's last beat.

    Each result needs the `note` of its command. The result of a `far_query` waits for that of the query at
    the nearest levels, and takes its label if it was `unknown` with no more than `half_score`. An `encoded`
    command's result passes through whole, at a beat every second clock.
    """

    def __init__(self, config: ClassifierConfig) -> None:
        self._config = config
        half_score = range(config.index.max_score // 2 + 1)
        self._note = data.StructLayout(
            {"encoded": int(config.takes_encoded), "far_query": 1, "half_score": half_score}
        )
        super().__init__(
            {
                "note": In(stream.Signature(self._note)),
                "index_result": In(stream.Signature(struct_of(config.index.result_layout))),
                "result": Out(stream.Signature(struct_of(config.result_layout))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.notes = notes = fifo.SyncFIFOBuffered(width=self._note.size, depth=_NOTES)
        source, beat, note = self.index_result, self.index_result.payload, self._note(notes.r_data)
        taken = source.valid & source.ready
        m.d.comb += [
            notes.w_data.eq(self.note.payload),
            notes.w_en.eq(self.note.valid),
            self.note.ready.eq(notes.w_rdy),
            source.ready.eq(notes.r_rdy & ~self.result.valid),
            notes.r_en.eq(taken & beat.last),
        ]

        replaces = self._config.index.replaces
        copied = ("last", "status", *self._config.vote, *["replaced"] * replaces)
        naming = (Status.IDENTIFIED, Status.STORED, *[Status.DONE] * replaces)  # `oldest` gives a name too
        gathered = Signal.like(beat, name="gathered")
        is_first = Signal(init=1)
        guessing = Signal()
        is_answer = Signal()
        with m.If(self.result.ready):
            m.d.sync += self.result.valid.eq(0)
        with m.If(taken):
            m.d.sync += [is_first.eq(beat.last), is_answer.eq(~note.encoded.any())]
            with m.If(note.encoded):
                m.d.sync += [gathered.eq(beat), self.result.valid.eq(1)]
            with m.Elif(guessing):
                with m.If((gathered.status == Status.UNKNOWN) & (gathered.score <= note.half_score)):
                    m.d.sync += [gathered[name].eq(beat[name]) for name in self._config.vote]
                m.d.sync += [guessing.eq(~beat.last), self.result.valid.eq(beat.last)]
            with m.Else():
                m.d.sync += [gathered[name].eq(beat[name]) for name in copied]
                m.d.sync += [
                    guessing.eq(beat.last & note.far_query),
                    self.result.valid.eq(beat.last & ~note.far_query),
                ]
                with m.If(is_first):
                    m.d.sync += [
                        gathered.score.eq(beat.score),
                        gathered.name.eq(Mux(beat.score.any(), beat.item, 0)),
                    ]
                with m.If(beat.status.matches(*naming)):
                    m.d.sync += gathered.name.eq(beat.name)

        answer = Signal(struct_of(self._config.answer_layout))
        m.d.comb += [answer[name].eq(gathered[name]) for name in copied]
        m.d.comb += answer.score.eq(Mux(gathered.score[len(answer.score) :].any(), -1, gathered.score))
        if self._config.takes_encoded:
            m.d.comb += [
                self.result.payload.eq(gathered),
                self.result.payload.answer.eq(Mux(is_answer, answer, 0)),
            ]
        else:
            m.d.comb += [self.result.payload.eq(answer), self.result.payload.name.eq(gathered.name)]
        return m
