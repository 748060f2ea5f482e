"""The contract between an index's control and its engine, and each side's proof against it.

A whole core is too deep for an unbounded proof. So the control is proved with an engine that does anything
the contract allows, and each engine with a control that does. The engine may rely only on what the control
did on earlier clocks, so the argument is not circular. A selector or a recounter is set apart likewise.
"""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.codes import Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.engine import Engine, Job
from neural_cortex.hdl.index.engines import engine_record
from neural_cortex.hdl.index.engines.bitmap.recounter import Recounter
from neural_cortex.hdl.index.engines.lists.column_memory import ColumnMemory
from neural_cortex.hdl.index.engines.lists.counters import FrequencyCounters
from neural_cortex.hdl.index.engines.lists.repeats import RepeatFilter
from neural_cortex.hdl.index.engines.packed.bounds import RowBounds
from neural_cortex.hdl.index.engines.packed.picker import RowPicker
from neural_cortex.hdl.index.selection import Selector
from neural_cortex.hdl.index.witnesses import Witnesses
from neural_cortex.hdl.lib.ram import Ram

from ..parts import Part
from .harness import Harness, choose_freely, implies
from .queues import backlog, probes_keep_pace, stand_in_for_queue
from .recounter import RecounterContract
from .selector import MOST_UNRANKED, SelectorContract, rankings_are_spaced
from .streams import ends, holds, moves

MOST_GATHERED = 3
"""Operations that an engine may have taken and not yet handed over."""
SETTLING = 16
"""Clocks after which the acceptance stage, or an idle engine, has nothing left in its pipelines."""


def alters_contents(part: Part) -> Any:
    """Whether a memory in `part` that outlives the operation is being written."""
    scratch = {ram.path for ram in part.rams("scratch_rams")}
    scratch |= {ram.path for bounds in part.all(RowBounds) for ram in bounds.all(Ram)}
    rams = [ram.ports for ram in part.all(Ram) if ram.path not in scratch]
    counters = [each.ports for each in part.all(FrequencyCounters)]
    return Cat(*(ram.write_enable for ram in rams), *(each.valid & each.allocate for each in counters)).any()


class Contract:
    def __init__(self, h: Harness, engine: Engine, alters: Any) -> None:
        m, request, found = h.m, engine.request, engine.found
        self.searches_start = engine.start & (engine.job == Job.SEARCH)
        self.gathered = h.count(ends(engine.command), moves(request), MOST_GATHERED)
        self.searches = h.count(self.searches_start, engine.ranked, engine.in_flight)
        self.listing, self.editing, searched = Signal(), Signal(), Signal()
        self.fresh = fresh = Signal(init=1)  # a write under way at a reset may still land, ahead of the wipe
        with m.If(engine.start):
            m.d.sync += [fresh.eq(0), searched.eq(self.searches_start)]
            m.d.sync += self.listing.eq(engine.job.matches(Job.READ, Job.DUMP))
            m.d.sync += self.editing.eq(engine.job.matches(Job.WRITE, Job.ERASE, Job.WIPE))
        with m.Else():
            m.d.sync += [
                self.listing.eq(self.listing & ~ends(found)),
                self.editing.eq(self.editing & ~engine.idle),
            ]

        name = Cat(engine.name, engine.lane, engine.row)
        self.control_keeps = {
            "jobs_start_when_idle": implies(
                engine.start, engine.idle & ~self.listing & (engine.job <= max(Job))
            ),
            "the_first_job_is_a_wipe": implies(engine.start & fresh, engine.job == Job.WIPE),
            "only_searches_overlap": implies(engine.start & ~self.searches_start, self.searches == 0),
            "searches_stay_within_in_flight": implies(self.searches_start, self.searches < engine.in_flight),
            "a_listed_name_is_stable": implies(self.listing, name == h.past(name)),
            "only_offered_beats_are_taken": implies(request.ready, request.valid)
            & implies(found.ready, found.valid),
        }
        self.engine_keeps = {
            "no_command_before_enable": implies(engine.command.ready, engine.enable | h.past(engine.enable)),
            "request_holds": holds(h, request),
            "found_holds": holds(h, found, found.payload.last),
            "no_request_unasked": implies(request.valid, self.gathered != 0)
            & (self.gathered <= MOST_GATHERED),
            "no_ranking_unasked": implies(engine.ranked, self.searches != 0),
            "rankings_are_spaced": rankings_are_spaced(h, engine.ranked, engine.config),
            "no_listing_unasked": implies(found.valid, self.listing),
            "idle_until_started": implies(fresh | h.past(engine.idle & ~engine.start), engine.idle),
            "idle_after_the_last_ranking": implies(searched & (self.searches == 0), engine.idle),
            # An edit's last write may land as the next job starts, still ahead of all that job's reads.
            "only_edits_alter_contents": implies(alters, self.editing | h.past(self.editing) | fresh),
        }


def _engine_of(config: IndexConfig) -> Engine:
    return engine_record(config).rtl(config, None)


def engine_keeps_contract(
    config: IndexConfig, make: Callable[[IndexConfig], Engine] = _engine_of, *, deep: bool = False
) -> Harness:
    """A `deep` engine ranks long after it is idle. It gets one search at a time, which need not end.

    The solver also stands in for its repeat filters and its lanes of lists.
    """
    engine = make(config)
    h = Harness(engine)
    if deep or h.design.all(Selector):
        engine.in_flight = 1 if deep else MOST_UNRANKED
    contract, trusted = Contract(h, engine, alters_contents(h.design)), Signal(init=1)
    h.m.d.sync += trusted.eq(trusted & Cat(contract.control_keeps.values()).all())
    for name, fact in contract.engine_keeps.items():
        h.claim(name, fact, when=trusted)
    rests, unranked = engine.idle & ~engine.start & ~engine.request.valid & ~ends(engine.command), 0
    for part in h.design.all(Selector):
        selector = SelectorContract(h, h.stand_in_for(part.path))
        h.assume(Cat(selector.selector_keeps.values()).all())
        h.claim("rows_wait_for_space", selector.rows_wait_for_space, when=trusted)
        rests, unranked = rests & part.ports.has_space, selector.unranked
    for part in h.design.all(Recounter):
        recounter = RecounterContract(h, h.stand_in_for(part.path))
        h.assume(Cat(recounter.recounter_keeps.values()).all())
        for name, fact in recounter.engine_keeps.items():
            h.claim(name, fact, when=trusted)
        ports = part.ports
        is_as_asked = Cat(ports.row, ports.query) == Cat(ports.recounted_row, ports.recounted_query)
        h.claim("the_right_row_is_recounted", is_as_asked, when=trusted & ports.recounting)
        h.cover("a_recount_interrupts_a_search", trusted & ports.recounting & ~engine.idle)
        unranked = recounter.unranked
    nothing_left = implies(not deep, contract.searches == unranked) & (contract.gathered == 0)
    h.claim("nothing_left_when_idle", nothing_left, when=trusted & h.steady_for(rests, SETTLING))
    for columns in h.design.all(ColumnMemory):
        h.claim("probes_keep_pace", probes_keep_pace(h, columns.ports, config), when=trusted)
    if deep:
        for part in (*h.design.all(RepeatFilter), *h.design.all(ColumnMemory)):
            h.stand_in_for(part.path)
    for picker in h.design.all(RowPicker):
        words, _ = stand_in_for_queue(h, picker["words"].path)
        h.claim("only_a_last_word_is_empty", words.item.last | words.item.places.any(), when=words.push)
        h.assume(words.out.payload.last | words.out.payload.places.any())
    h.hints += [
        engine.start.eq(engine.idle & (contract.searches < engine.in_flight)),
        engine.job.eq(Mux(contract.fresh, Job.WIPE, Mux(h.any_constant(2), Job.SEARCH, Job.READ))),
        engine.request.ready.eq(0),
        engine.found.ready.eq(engine.found.valid),
    ]
    h.cover("a_search_ends", trusted & engine.ranked)
    h.cover("a_listing_goes_on", trusted & moves(engine.found))
    h.cover("contents_are_altered", trusted & alters_contents(h.design))
    h.cover("requests_queue_up", trusted & (contract.gathered == 2))
    return h


class _AnyEngine(Engine):
    def elaborate(self, platform: Any) -> Module:
        m = Module()
        choose_freely(m, self, wiring.Out)
        return m


class _CoreWithAnyEngine(IndexCore):
    def make_engine(self, config: IndexConfig, contents: Contents | None) -> Engine:
        return _AnyEngine(config, in_flight=2, setup_clocks=1, patience=0)


def control_keeps_contract(config: IndexConfig) -> Harness:
    h = Harness(_CoreWithAnyEngine(config))
    engine, alters = h.design["engine"].ports, h.any(1)
    contract = Contract(h, engine, alters)
    for fact in contract.engine_keeps.values():
        h.assume(fact)
    for name, fact in contract.control_keeps.items():
        h.claim(name, fact)
    _one_result_each(h, contract)
    _refusal_changes_nothing(h, alters | alters_contents(h.design))
    return h


def _one_result_each(h: Harness, contract: Contract) -> None:
    """Each operation is in exactly one place until its last beat enters the result queue."""
    core, control, engine = h.design.ports, h.design["control"], h.design["engine"].ports
    acceptance, results, deciding = (
        h.design["acceptance"].ports,
        control["results"].ports,
        control.probes.deciding,
    )
    accepting = h.count(engine.ranked, acceptance.valid & acceptance.beat.last, engine.in_flight)
    searching = contract.searches + accepting
    answered = results.push & results.item.last
    owed = h.count(ends(core.command), answered, MOST_GATHERED + engine.in_flight + 1)
    h.claim("one_result_each", owed == contract.gathered + Mux(deciding, 0, searching) + answered)
    settling = SETTLING + sum(each.ports.latency for each in h.design.all(Witnesses))
    h.claim("acceptance_keeps_nothing", accepting == 0, when=h.steady_for(~engine.ranked, settling))
    h.cover("a_result_leaves_while_another_is_owed", ends(core.result) & (owed != 0))

    credits = control["results"].probes
    counted = control.probes.searches + control.probes.search_started
    h.claim("searches_are_counted_exactly", counted == searching + control.probes.search_ended)
    h.claim("searches_are_counted_exactly", searching <= engine.in_flight)
    capacity, queued = credits.capacity, backlog(control["results.queue"]) + results.out.valid
    h.claim("results_never_overflow", queued + results.push <= capacity)
    h.claim("credits_stay_in_range", credits.credits_used <= capacity)
    h.cover("the_result_queue_is_full", queued == capacity)
    if core.config.top_k == 1:  # Not a promise of the core's, but it spares the solver a long search.
        kept = deciding & ~contract.searches_start & (searching == 0)
        claimed = credits.credits_used + credits.searched + credits.reserved
        h.claim(
            "credits_stay_in_range",
            claimed == searching + kept + results.push + queued + credits.returned,
        )


def _refusal_changes_nothing(h: Harness, alters: Any) -> None:
    """From the decoding of an operation that ends `full` or `invalid` until the next is decoded."""
    m, control = h.m, h.design["control"]
    status, replies = control.probes.beat.status, control.states["REPLY"]
    registers = Cat(h.design["name_writer"].ports.free, *control.probes.settings.values())
    changed, refused = Signal(), Signal()
    with m.If(control.states["DECODE"]):
        m.d.sync += [changed.eq(0), refused.eq(0)]
    with m.Else():
        m.d.sync += changed.eq(changed | alters | (registers != h.past(registers)))
        m.d.sync += refused.eq(refused | (replies & status.matches(Status.FULL, Status.INVALID)))
    h.claim("refusal_changes_nothing", ~(changed & refused))
    h.cover("a_store_is_refused", replies & (status == Status.FULL))
    h.cover("a_store_changes_something", replies & (status == Status.STORED) & changed)
