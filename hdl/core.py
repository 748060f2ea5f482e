"""The shape that every core has, and all that back ends, buses and boards rely on."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import Layout


def struct_of(layout: Layout) -> data.StructLayout:
    return data.StructLayout(
        {
            field.name: field.width if field.count is None else data.ArrayLayout(field.width, field.count)
            for field in layout.fields
        }
    )


class Core(wiring.Component):
    """A design behind two valid/ready streams, in the `sync` domain.

    An operation is one or more `command` beats, and gets one or more `result` beats, in order; `last`
    ends each. Several operations may be in flight. A result bit that carries nothing is 0, so results
    can be compared as whole words.

    `patience` is the most clocks that a working core goes without moving a beat, from reset too, while
    it has work and its results are being taken. Back ends call anything longer a hang.

    `extra_ports` are further members of the signature, such as a port to external memory.
    """

    def __init__(self, config: Config, *, patience: int, **extra_ports: wiring.Member) -> None:
        self.config = config
        self.patience = patience
        self.extra_ports = extra_ports
        super().__init__(
            {
                "command": In(stream.Signature(struct_of(config.command_layout))),
                "result": Out(stream.Signature(struct_of(config.result_layout))),
                **extra_ports,
            }
        )
