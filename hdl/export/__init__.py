"""A core as files for another design: Verilog, datasheet, C header, FuseSoC core, example and bench."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.errors import InputError, one_of
from neural_cortex.golden.layout import LIMB_BITS
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.units import Units
from neural_cortex.golden.state import State

from .. import netlist
from ..buses import register_map as registers
from ..buses.crossing import RESET_WAIT
from ..classifier.core import ClassifierCore, row_latency
from ..designs import parts_of
from ..memory.port import memory_of
from .bench import BenchVectors, packet_beats, register_accesses, stream_beats
from .buses import BUSES, Streams
from .datasheet import Latency, accepted_opcodes, markdown_text
from .driver import driver_files, driver_values
from .encoder import encoder_values, encoder_verilog
from .instance import CoreInstance
from .memory import IMAGE_ENDING, MASTER_MEANINGS, check_exportable, memory_image, memory_values
from .names import DEFAULT_NAME, check_name
from .ports import list_ports

_TEMPLATES = {
    ".v": "core.v.j2",
    ".md": "datasheet.md.j2",
    ".h": "header.h.j2",
    ".core": "fusesoc.core.j2",
    "_example.v": "example.v.j2",
    "_tb.v": "testbench.v.j2",
}
_BLOCK_TEMPLATES = {"_classifier.v": "classifier.v.j2", "_encoder.v": "encoder.v.j2"}


def template_environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["markdown"] = markdown_text
    return templates


class Deliverable:
    """The files for a blank or a trained design as top module `name`."""

    def __init__(
        self,
        design: Config | State,
        name: str = DEFAULT_NAME,
        bus: str = "native",
        *,
        bus_clock: bool = False,
    ) -> None:
        self._bus = BUSES[one_of("the bus", bus, tuple(BUSES))]
        check_name(name, self._bus)
        if bus_clock and not self._bus.mapped:
            mapped = " or ".join(key for key, each in BUSES.items() if each.mapped)
            raise InputError(f"a separate clock for the bus needs the bus {mapped}, not {bus}")
        self._design, self._name, self._bus_name, self._bus_clock = design, name, bus, bus_clock
        self._config, self._contents, self._encoder = parts_of(design)
        if self._config.external:
            check_exportable(self._config.parts[-1].to_table()["memory"])
        self.classifier = ClassifierConfig.of(self._config, self._encoder)
        self._registers = registers.register_map(self._config, self._encoder, mapped=bool(self._bus.mapped))

    def files(self, vectors: BenchVectors, latencies: Sequence[Latency] = ()) -> dict[str, bytes]:
        """Each file's bytes by its name."""
        config, contents, bus = self._config, self._contents, self._bus
        layouts = {"command": config.command_layout, "result": config.result_layout}
        values = {
            "name": self._name,
            "version": version("neural-cortex"),
            "config": config,
            "toml": config_to_toml(config).strip(),
            "fingerprint": registers.fingerprint(config, self._encoder),
            "identity": registers.IDENTITY,
            "bus": bus,
            "bus_name": self._bus_name,
            "bus_clock": self._bus_clock,
            "contents": contents,
            "cut": (self._encoder or {}).get("cut"),
            "units": self._units(),
            "preloaded": contents is not None,
            "retains": config.retains(contents),
            "starting_settings": config.starting_settings(contents),
            "layouts": layouts,
            "limbs": {key: -(-bus.word_bits(word) // LIMB_BITS) for key, word in layouts.items()},
            "opcodes": accepted_opcodes(config),
            "registers": self._registers if bus.registers else [],
            "latencies": latencies,
            "classifier": self.classifier,
            "row_latency": row_latency(self.classifier) if self.classifier else 0,
            "encoder": encoder_values(self.classifier.encoder) if self.classifier else None,
            **(self._stream_values(bus.streams, vectors) if bus.streams else self._mapped_values(vectors)),
        }
        memory = values["memory"]
        image = memory_image(memory) if memory else None
        values["memory"] = memory_values(memory, self._name, image) if memory else None
        templates = template_environment()
        chosen = _TEMPLATES | (_BLOCK_TEMPLATES if values["block"] else {})
        if bus.mapped:
            chosen |= driver_files(contents)
            values["driver"] = driver_values(values)
        files = {
            self._name + ending: templates.get_template(template).render(values).encode()
            for ending, template in chosen.items()
        }
        return files if image is None else files | {self._name + IMAGE_ENDING: image}

    def _units(self) -> Units | None:
        config, saved = self._config, self._encoder
        return (
            Units.from_json(saved, config.channels) if saved and isinstance(config, MonitorConfig) else None
        )

    def _top_values(self, top: Any, module: str, meanings: Any) -> dict[str, Any]:
        ports = list_ports(top, {**meanings, **MASTER_MEANINGS})
        return {"module": module, "ports": ports, "verilog": netlist.to_verilog(top, module)}

    def _stream_values(self, streams: Streams, vectors: BenchVectors) -> dict[str, Any]:
        """The top module is the core. A classifier is a `block` of its own, with the core inside."""
        name, saved = self._name, (self._contents, self._encoder)
        core = streams.make_core(self._config, self._contents)
        top = self._top_values(streams.top(core, *saved), name, self._bus.meanings)
        top |= {
            "patience": core.patience,
            "beats": stream_beats(vectors.operations),
            "memory": memory_of(core),
        }
        if not (self.classifier and vectors.rows):
            return top | {"top": top, "block": None}
        inner = ClassifierCore(self.classifier, CoreInstance(core, streams.core_module.format(name=name)))
        meanings = {**self._bus.meanings, **self._bus.classifier_meanings}
        block = self._top_values(streams.classifier_top(inner, *saved), f"{name}_classifier", meanings)
        packets = streams.takes_packets
        block |= {
            "patience": inner.patience,
            "beats": packet_beats(self.classifier, vectors.rows) if packets else stream_beats(vectors.rows),
        }
        return top | {"top": top, "block": block, "encoder_module": encoder_verilog(self.classifier, name)}

    def _mapped_values(self, vectors: BenchVectors) -> dict[str, Any]:
        """The top module holds everything."""
        assert self._bus.mapped
        peripheral = self._bus.mapped(self._design, bus_clock=self._bus_clock)
        top = self._top_values(peripheral, self._name, self._bus.meanings)
        return top | {
            "top": top,
            "block": None,
            "patience": peripheral.patience,
            "memory": memory_of(peripheral.core),
            "queue_words": registers.queue_words(self.classifier),
            "reset_wait": RESET_WAIT,
            "accesses": register_accesses(vectors, self.classifier, self._registers),
        }
