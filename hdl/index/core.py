"""The indexing module: an engine, the name writer and the judge, under the learn-on-miss control."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig

from ..core import Core
from ..lib.pipeline import delay
from ..lib.ram import Ram
from .acceptance import Judge
from .control import Control
from .engine import Engine
from .engines import engine_record
from .name_writer import NameWriter


class IndexCore(Core):
    """An inverted index with no processor, behind the streams that `config` lays out.

    Queries overlap one another; every other operation waits for those before it. After reset
    `command.ready` stays low while the memories are wiped. With `contents` the core starts with them
    instead, and belongs inside a `RetainingCore`, where `make_core` puts it.
    """

    config: IndexConfig

    def __init__(self, config: IndexConfig, contents: Contents | None = None) -> None:
        self._contents = contents
        self._engine = self.make_engine(config, contents)
        self._name_writer = NameWriter(config.names, None if contents is None else contents["names"].tolist())
        # A learn is a search and then a write, and may wait behind either.
        patience = 3 * self._engine.patience + self._name_writer.patience + 4 * config.ranks + 256
        super().__init__(config, patience=patience)

    def make_engine(self, config: IndexConfig, contents: Contents | None) -> Engine:
        return engine_record(config).rtl(config, contents)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self.config
        m.submodules.engine = engine = self._engine
        m.submodules.name_writer = self._name_writer
        m.submodules.judge = judge = Judge(config)
        settings = None if self._contents is None else self._contents["settings"].tolist()
        m.submodules.control = control = Control(config, engine, self._name_writer, judge, settings)

        wiring.connect(m, wiring.flipped(self.command), engine.command)
        wiring.connect(m, control.result, wiring.flipped(self.result))
        m.d.comb += [
            judge.ranked.eq(engine.ranked),
            judge.query_size.eq(engine.query_size),
            judge.match.eq(engine.match),
        ]
        if config.label_bits or config.context_bits:
            self._add_tags(m, engine, judge, control)
        return m

    def _add_tags(self, m: Module, engine: Engine, judge: Judge, control: Control) -> None:
        """Each name's label and context, looked up for matches and for reads."""
        config, contents = self.config, self._contents
        init = None
        if contents is not None:
            init = [0] * config.names
            tags = contents["labels"].astype(int) | contents["contexts"].astype(int) << config.label_bits
            for name, tag in zip(contents["names"].tolist(), tags.tolist(), strict=True):
                init[name] = tag
        m.submodules.tags = ram = Ram(config.label_bits + config.context_bits, config.names, init=init)
        request = engine.request.payload
        tag = Signal(ram.width)
        m.d.comb += [
            ram.write_enable.eq(control.storing),
            ram.write_address.eq(engine.name),
            ram.write_data.eq(Cat(request.label, request.context)),
            ram.read_address.eq(
                Mux(delay(m, engine.found.valid), engine.found.payload.name, engine.match.name)
            ),
            tag.eq(ram.read_data),
            judge.label.eq(tag),
            control.tag.eq(tag),
        ]
