"""What the templates need to deliver a classifier's encoder, as Verilog and as C."""

from itertools import accumulate
from typing import Any

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.encoders import TableEncoder, outside
from neural_cortex.golden.encoders.projection import first_rows

from .. import netlist
from ..encoders.table import SampleEncoder


def encoder_values(encoder: TableEncoder) -> dict[str, Any]:
    return {
        "table": encoder,
        "first_edges": list(accumulate([*map(len, encoder.edges)] + [0] * len(encoder.watched), initial=0)),
        "first_rows": first_rows(encoder.fields),
        "outside": outside,
        "literal": c_string,
    }


def encoder_verilog(config: ClassifierConfig, name: str) -> dict[str, Any]:
    """The encoder alone, as a module to put in front of the core's native command stream."""
    component = SampleEncoder(config.encoder, config.index)
    return {
        "beat": [(key, field.offset, field.width) for key, field in component.sample.payload.shape()],
        "latency": component.latency,
        "verilog": netlist.to_verilog(component, f"{name}_encoder"),
    }


def c_string(text: str) -> str:
    """A C string literal, escaped so that the text cannot end the string or a comment, or form a trigraph."""
    plain = b" +-.,:;=<>()[]_%#"
    characters = (
        chr(byte) if bytes([byte]).isalnum() or byte in plain else f"\\{byte:03o}" for byte in text.encode()
    )
    return f'"{"".join(characters)}"'
