"""A core as files for another design: Verilog, datasheet, C header, FuseSoC core, example and bench."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from neural_cortex.golden.config import Contents
from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.layout import LIMB_BITS, Words

from .. import netlist
from ..buses import register_map as registers
from ..core import Core
from .buses import BUSES
from .encoder import encoder_values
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


class Latency(NamedTuple):
    """The range of clocks measured from an operation's first beat to its result's last beat, inclusive."""

    op: str
    status: str
    fewest: int
    most: int


class Deliverable:
    """The files for `core` as top module `name`. `contents` and `encoder` are from its saved state."""

    def __init__(
        self,
        core: Core,
        name: str = DEFAULT_NAME,
        bus: str = "native",
        contents: Contents | None = None,
        encoder: dict[str, Any] | None = None,
    ) -> None:
        check_name(name)
        if bus not in BUSES:
            raise InputError(f"the bus must be {' or '.join(BUSES)}, not {bus!r}")
        self._core, self._name, self._bus, self._contents, self._encoder = core, name, bus, contents, encoder
        self._top = BUSES[bus].top(core, contents)

    def files(self, commands: Words, results: Words, latencies: Sequence[Latency] = ()) -> dict[str, str]:
        """Each file's text by its name. The testbench sends `commands` and expects `results`."""
        config, bus = self._core.config, BUSES[self._bus]
        layouts = {"command": config.command_layout, "result": config.result_layout}
        encoder = encoder_values(self._encoder, config, self._name)
        values = {
            "name": self._name,
            "version": version("neural-cortex"),
            "config": config,
            "toml": config_to_toml(config).strip(),
            "fingerprint": registers.fingerprint(config),
            "identity": registers.IDENTITY,
            "bus": bus,
            "bus_name": self._bus,
            "preloaded": self._contents is not None,
            "retains": config.retains(self._contents),
            "starting_settings": config.starting_settings(self._contents),
            "patience": self._core.patience,
            "ports": list_ports(self._top, bus),
            "layouts": layouts,
            "limbs": {key: -(-bus.word_bits(word) // LIMB_BITS) for key, word in layouts.items()},
            "registers": registers.register_map(config) if bus.registers else [],
            "latencies": latencies,
            "vectors": {"command": _hexadecimal(commands), "result": _hexadecimal(results)},
            "encoder_files": [f"{self._name}_encoder.v"] if encoder else [],
            "encoder": encoder,
            "verilog": netlist.to_verilog(self._top, self._name),
        }
        templates = Environment(
            loader=FileSystemLoader(Path(__file__).parent / "templates"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        chosen = _TEMPLATES | ({"_encoder.v": "encoder.v.j2"} if encoder else {})
        return {
            self._name + ending: templates.get_template(template).render(values)
            for ending, template in chosen.items()
        }


def _hexadecimal(words: Words) -> list[str]:
    return [word.tobytes().hex().lstrip("0") or "0" for word in words[:, ::-1].astype(">u4")]
