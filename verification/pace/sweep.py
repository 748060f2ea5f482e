"""The list engine sweeps only the words in use, and neither it nor the next search waits without cause."""

from amaranth import Module, Mux, Signal
from amaranth.utils import exact_log2

from ..parts import Part
from .logic import Rules, highest_since, later, wire


def sweep_rules(m: Module, sweep: Part) -> Rules:
    ports = sweep.ports
    config, shape = ports._config, ports._shape
    top_word = highest_since(m, ports.wiping, later(m, ports.write), ports.row[exact_log2(shape.group) :])
    has_space = sweep["selector"].ports.has_space if config.needs_sweep else 1
    is_summed = sweep["dense"].ports.ready if config.dense else 1
    counted, word, needs_bank = Signal(range(shape.banks + 1)), Signal(range(shape.words)), Signal()
    reads = wire(m, (word % shape.slices != 0) | (counted.any() & has_space & is_summed))
    ends, searched = reads & (word == top_word), needs_bank & (counted < shape.banks)
    m.d.sync += [
        counted.eq(counted + ports.walked - ends),
        word.eq(Mux(ends, 0, word + reads)),
        needs_bank.eq(ports.walked | (needs_bank & ~searched)),
    ]
    yield "never: the sweep reads on the wrong clock", sweep.probes.read != reads
    yield "never: a search gets its bank on the wrong clock", ports.searched != searched
