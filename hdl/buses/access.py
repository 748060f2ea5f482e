"""One read or write of a register, as every bus adapter hands it on."""

from collections.abc import Iterable, Mapping
from typing import Any

from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .register_map import ADDRESS_BITS, REGISTER_BITS, Register

REQUEST = data.StructLayout(
    {"write": 1, "word_address": ADDRESS_BITS - 2, "data": REGISTER_BITS, "strobes": REGISTER_BITS // 8}
)
RESPONSE = data.StructLayout({"data": REGISTER_BITS, "error": 1})
ACCESS = wiring.Signature({"valid": Out(1), "request": Out(REQUEST), "done": In(1), "response": In(RESPONSE)})
"""The adapter holds `valid` and `request` until the clock with `done`, which has the `response`.

`valid` is then low for at least a clock. An access with `error` has changed no register, and its data is 0.
"""


class Decoder:
    """Answers the accesses to some registers, each on its first clock. Any other access gets `error`."""

    def __init__(self, m: Module, access: Any, registers: Iterable[Register]) -> None:
        self._m, self._access = m, access
        self._word_addresses = {register.name: register.address >> 2 for register in registers}
        m.d.comb += [access.done.eq(access.valid), access.response.error.eq(1)]

    def reads(self, name: str) -> Any:
        return self._access.valid & ~self._access.request.write & self._is_at(name)

    def writes(self, name: str) -> Any:
        return self._access.valid & self._access.request.write & self._is_at(name)

    def accept(self, value: Any = 0) -> None:
        """Answer without `error`, under the `If` that this is called in."""
        self._m.d.comb += [self._access.response.error.eq(0), self._access.response.data.eq(value)]

    def add_readable(self, values: Mapping[str, Any]) -> None:
        request = self._access.request
        with self._m.If(~request.write), self._m.Switch(request.word_address):
            for name, value in values.items():
                with self._m.Case(self._word_addresses[name]):
                    self.accept(value)

    def _is_at(self, name: str) -> Any:
        return self._access.request.word_address == self._word_addresses[name]
