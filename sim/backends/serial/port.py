"""The wire to a board."""

import contextlib
import time
from typing import Protocol

from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.link.frames import BAUD, LINE_BITS_PER_BYTE

USB_SECONDS = 0.1
"""Well above the 16 ms for which a USB bridge may hold bytes back."""
BYTES_IN_FLIGHT = 4096
WRITE_SECONDS = 5


class Line(Protocol):
    name: str

    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """The bytes that have arrived. It is empty only after a timeout."""

    def seconds(self) -> float:
        """The board's time, which is simulated time on a simulated board."""

    def close(self) -> None: ...


class Port:
    """A serial port, named as `DEVICE` or `DEVICE@BAUD`."""

    def __init__(self, port: str) -> None:
        import serial

        self.name = f"serial:{port}"
        device, _, baud = port.partition("@")
        if "@" in port and not (baud.isdecimal() and int(baud)):
            raise InputError(f"{self.name}: a baud rate, such as {BAUD}, must follow the @")
        rate = int(baud or BAUD)
        timeout = USB_SECONDS + BYTES_IN_FLIGHT * LINE_BITS_PER_BYTE / rate
        try:
            self._port = serial.Serial(
                device, rate, timeout=timeout, write_timeout=WRITE_SECONDS + timeout, exclusive=True
            )
        except (serial.SerialException, ValueError, OverflowError) as error:
            raise InputError(f"{self.name}: {error}") from None
        # Only some Linux drivers can shorten the bridge's delay.
        with contextlib.suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise RunError(f"{self.name}: {error}") from None

    def read(self) -> bytes:
        try:
            return bytes(self._port.read(max(self._port.in_waiting, 1)))
        except OSError as error:
            raise RunError(f"{self.name}: {error}") from None

    def seconds(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self._port.close()
