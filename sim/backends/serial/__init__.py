"""The `serial:PORT` back end, and `serial:sim`, a simulated board behind the same host code."""

from neural_cortex.golden.config import Config

from .backend import SerialBackend
from .port import Port

SIMULATED = "sim"


def is_board(backend: str) -> bool:
    """Whether this back end is real hardware, which still holds whatever it last learned."""
    kind, _, port = backend.partition(":")
    return kind == "serial" and port not in ("", SIMULATED)


def open_board(backend: str, config: Config | None = None) -> SerialBackend:
    return SerialBackend(Port(backend.partition(":")[2]), config)


def board_config(backend: str) -> Config | None:
    """The configuration that a real board reports; None for any other back end."""
    if not is_board(backend):
        return None
    with open_board(backend) as board:
        return board.config
