"""What the templates need to deliver a classifier's encoder, as Verilog and as C."""

from itertools import accumulate
from typing import Any

from neural_cortex.golden.config import Config
from neural_cortex.golden.encoders import TableEncoder, encoder_from_json, outside
from neural_cortex.golden.index.config import IndexConfig

from .. import netlist
from ..encoders.table import SampleEncoder


def encoder_values(saved: dict[str, Any] | None, config: Config, name: str) -> dict[str, Any] | None:
    """The templates' values for the encoder, or None if the state has no table encoder."""
    if not isinstance(config, IndexConfig) or not isinstance(
        encoder := encoder_from_json(saved), TableEncoder
    ):
        return None
    component = SampleEncoder(encoder, config)
    return {
        "table": encoder,
        "first_edges": list(accumulate([*map(len, encoder.edges)] + [0] * len(encoder.watched), initial=0)),
        "outside": outside,
        "beat": [(key, field.offset, field.width) for key, field in component.sample.payload.shape()],
        "latency": component.latency,
        "literal": c_string,
        "verilog": netlist.to_verilog(component, f"{name}_encoder"),
    }


def c_string(text: str) -> str:
    """A C string literal, escaped so that the text cannot end the string or a comment, or form a trigraph."""
    plain = b" +-.,:;=<>()[]_%#"
    characters = (
        chr(byte) if bytes([byte]).isalnum() or byte in plain else f"\\{byte:03o}" for byte in text.encode()
    )
    return f'"{"".join(characters)}"'
