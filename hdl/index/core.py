"""The index: an engine, the name writer and the acceptance rules, joined by the control."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import replaceable_of, taught_of

from ..core import Core
from ..lib.pipeline import delay
from ..lib.ports import forward, subset
from ..lib.ram import Ram
from .acceptance import Acceptance
from .control import Control, tag_of
from .engine import Engine, ranking_ports
from .engines import engine_record
from .name_counter import count_names
from .name_queue import NameQueue
from .name_writer import NameWriter


class IndexCore(Core):
    """An inverted index with no processor, behind the streams that `config` lays out.

    Queries overlap one another; every other operation waits for those before it. After reset
    `command.ready` stays low while the memories are wiped. With `contents` the core starts with them
    instead, and belongs inside a `RetainingCore`, where `make_core` puts it. `counts_names` adds the output
    `names_used`.
    """

    config: IndexConfig

    def __init__(
        self, config: IndexConfig, contents: Contents | None = None, *, counts_names: bool = False
    ) -> None:
        self._contents = contents
        self._engine = self.make_engine(config, contents)
        self._name_writer = NameWriter(config.names, None if contents is None else contents["names"].tolist())
        # A learn is a search and then a write, and may wait behind either.
        patience = (
            3 * self._engine.patience + self._name_writer.patience + 4 * config.ranks + config.witnesses + 256
        )
        if config.replaces:
            queued = None if contents is None else replaceable_of(config, contents).tolist()
            self._name_queue = NameQueue(config, queued)
            patience += self._engine.patience + self._name_queue.patience  # for an erase, and for a forget
        self._engine.scoring = self.score
        counted = {"names_used": wiring.Out(range(config.names + 1))} if counts_names else {}
        super().__init__(config, patience=patience, **self._engine.extra_ports, **counted)

    def score(self, count: Any) -> Any:
        """Combinational logic from a name's count to its score. Override it to change the rule.

        The score must be 0 for a count of 0, never fall as the count rises, and stay within
        `config.max_score`. By Jaccard it must not exceed the count.
        """
        return count

    def make_engine(self, config: IndexConfig, contents: Contents | None) -> Engine:
        return engine_record(config).rtl(config, contents)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self.config
        m.submodules.engine = engine = self._engine
        m.submodules.name_writer = name_writer = self._name_writer
        m.submodules.acceptance = acceptance = Acceptance(config)
        settings = None if self._contents is None else self._contents["settings"].tolist()
        m.submodules.control = control = Control(
            config, engine.in_flight, engine.setup_clocks, settings, overwrites=engine.overwrites
        )

        forward(m, self, engine, ("command", *engine.extra_ports))
        forward(m, self, control, ("result",))
        for port, part in (
            (control.engine, engine),
            (control.name_writer, name_writer),
            (control.acceptance, acceptance),
        ):
            wiring.connect(m, port, subset(part, port.signature.members))
        wiring.connect(m, subset(engine, ranking_ports(config)), subset(acceptance, ranking_ports(config)))
        if config.replaces:
            m.submodules.name_queue = self._name_queue
            wiring.connect(m, control.name_queue, self._name_queue)
        if config.tag_bits:
            self._add_tags(m, engine, acceptance, control)
        if "names_used" in self.extra_ports:
            preloaded = 0 if self._contents is None else len(self._contents["names"])
            m.d.comb += self.names_used.eq(count_names(m, name_writer, config.names, preloaded))
        return m

    def _add_tags(self, m: Module, engine: Engine, acceptance: Acceptance, control: Control) -> None:
        """A RAM of each name's label, context and taught bit, which is read for matches and for `read`."""
        config, contents = self.config, self._contents
        init = None
        if contents is not None:
            init = [0] * config.names
            tags = contents["labels"].astype(int) | contents["contexts"].astype(int) << config.label_bits
            tags |= taught_of(contents).astype(int) << config.label_bits + config.context_bits
            for name, tag in zip(contents["names"].tolist(), tags.tolist(), strict=True):
                init[name] = tag
        m.submodules.tags = ram = Ram(config.tag_bits, config.names, init=init)
        request = engine.request.payload
        tag = Signal(ram.width)
        m.d.comb += [
            ram.write_enable.eq(control.storing),
            ram.write_address.eq(engine.name),
            ram.write_data.eq(tag_of(config, request)),
            ram.read_address.eq(
                Mux(
                    delay(m, engine.found.valid, name="found_valid"),
                    engine.found.payload.name,
                    engine.match.name,
                )
            ),
            tag.eq(ram.read_data),
            acceptance.label.eq(tag),
            control.tag.eq(tag),
        ]
        if config.taught_bit:
            m.d.comb += acceptance.taught.eq(tag[-1])
