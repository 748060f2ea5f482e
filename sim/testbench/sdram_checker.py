"""A checker for the pins of an SDR SDRAM. It shares nothing with the controller, not even the timings."""

import math
from collections import Counter
from typing import NamedTuple

_COMMANDS = {
    (1, 1, 1): "nop",
    (0, 1, 1): "activate",
    (1, 0, 1): "read",
    (1, 0, 0): "write",
    (1, 1, 0): "terminate",
    (0, 1, 0): "precharge",
    (0, 0, 1): "refresh",
    (0, 0, 0): "load_mode",
}
"""By the levels of RAS#, CAS# and WE#."""
_A10 = 1 << 10
_BANKS = range(4)
_READ_MASK_CLOCKS = 2


class Limits(NamedTuple):
    """In nanoseconds, unless the name says otherwise. The defaults hold for each of the ULX3S's parts."""

    power_up: float = 200_000
    first_refreshes: int = 8
    tRP: float = 20
    tRCD: float = 20
    tWR: float = 20
    tRAS: float = 45
    tRAS_max: float = 100_000
    tRC: float = 70
    tRRD: float = 15
    tRFC: float = 70
    tMRD_clocks: int = 2
    tREFI: float = 64e6 / 8192
    tCK_at_cas_2: float = 10
    tCK_at_cas_3: float = 7.5


class Pins(NamedTuple):
    """The levels at a rising edge of the chip's clock, with CS# low and CKE high."""

    ras_n: int = 1
    cas_n: int = 1
    we_n: int = 1
    ba: int = 0
    a: int = 0
    dqm: int = 0b11
    dq: int | None = None
    """What the controller drives on the data pins, if it drives them."""


class TimingError(AssertionError):
    def __init__(self, rule: str, message: str) -> None:
        super().__init__(f"{rule}: {message}")
        self.rule = rule


class SdramChecker:
    """Follows a 16-bit chip with four banks from power-up on, and raises `TimingError` at a broken rule.

    It keeps the data too, so it can stand in for the chip. `commands` counts those of each kind.
    """

    def __init__(self, clock_mhz: float, column_bits: int = 9, limits: Limits = Limits()) -> None:  # noqa: B008
        self.commands: Counter[str] = Counter()
        self._period, self._columns, self._limits = 1000 / clock_mhz, 1 << column_bits, limits
        self._clock = -1
        self._last: dict[tuple[str, int | None], int] = {}
        self._rows: dict[int, int] = {}
        self._cas_latency = self._burst_length = 0
        self._burst: list[tuple[str, int, int, int]] = []
        self._due: dict[int, int] = {}
        self._masks: dict[int, int] = {}
        self._words: dict[tuple[int, int, int], int] = {}

    def edge(self, pins: Pins) -> int | None:
        """Take one rising edge. Returns the word that the chip drives for the next one, if any."""
        self._clock += 1
        self._check_deadlines()
        if (command := _COMMANDS[pins.ras_n, pins.cas_n, pins.we_n]) != "nop":
            self._check_any(command, pins)
            getattr(self, f"_{command}")(pins)
            self.commands[command] += 1
            self._note(command)
        if not self._cas_latency:
            self._require("power-up", pins.dqm == 0b11, "DQM is low before the mode is set")
        self._move_data(pins)
        word, mask = self._due.pop(self._clock + 1, None), self._masks.pop(self._clock + 1, 0b11)
        if word is None or mask == 0b11:
            return None
        self._last["chip drives", None] = self._clock + 1
        self._require("turnaround", pins.dq is None, "the chip drives data right after the controller")
        return word & ~_bits_of(mask)

    def _require(self, rule: str, holds: object, message: str) -> None:
        if not holds:
            raise TimingError(rule, f"{message}, on clock {self._clock:,}")

    def _note(self, event: str, bank: int | None = None) -> None:
        self._last[event, bank] = self._clock

    def _clocks_since(self, event: str, bank: int | None = None) -> float:
        return self._clock - self._last.get((event, bank), -math.inf)

    def _wait(self, rule: str, event: str, bank: int | None = None) -> None:
        passed, needed = self._clocks_since(event, bank) * self._period, getattr(self._limits, rule)
        self._require(rule, passed >= needed - 1e-6, f"{passed:g} ns after {event}, of {needed:g}")

    def _check_deadlines(self) -> None:
        for bank in self._rows:
            open_for = self._clocks_since("activate", bank) * self._period
            self._require("tRAS_max", open_for <= self._limits.tRAS_max, f"bank {bank} is still open")
        if self.commands["refresh"]:
            waited = self._clocks_since("refresh") * self._period
            self._require("tREFI", waited <= self._limits.tREFI, f"no refresh for {waited:g} ns")

    def _check_any(self, command: str, pins: Pins) -> None:
        self._require("power-up", self._clock * self._period >= self._limits.power_up, f"{command} too soon")
        if not self.commands["precharge"]:
            self._require("sequence", command == "precharge" and pins.a & _A10, "precharge all is not first")
        self._wait("tRFC", "refresh")
        settled = self._clocks_since("load_mode") >= self._limits.tMRD_clocks
        self._require("tMRD", settled, f"{command} too soon after the mode was set")

    def _check_all_idle(self, command: str) -> None:
        self._require("state", not self._rows, f"{command} with a bank open")
        for bank in _BANKS:
            self._wait("tRP", "precharge", bank)

    def _refresh(self, pins: Pins) -> None:
        self._check_all_idle("refresh")

    def _load_mode(self, pins: Pins) -> None:
        self._check_all_idle("load_mode")
        latency, length = pins.a >> 4 & 0b111, pins.a & 0b1111
        known = latency in (2, 3) and length < 4 and not pins.a >> 7 and not pins.ba
        self._require("mode", known, f"{pins.a:#x} is not a mode with sequential bursts of 1 to 8")
        shortest = self._limits.tCK_at_cas_2 if latency == 2 else self._limits.tCK_at_cas_3
        self._require("tCK", self._period >= shortest, f"the clock is too fast for CAS latency {latency}")
        self._cas_latency, self._burst_length = latency, 1 << length

    def _activate(self, pins: Pins) -> None:
        started = self._cas_latency and self.commands["refresh"] >= self._limits.first_refreshes
        self._require("sequence", started, "activate before the first refreshes and the mode")
        self._require("state", pins.ba not in self._rows, f"bank {pins.ba} is already open")
        self._wait("tRP", "precharge", pins.ba)
        self._wait("tRC", "activate", pins.ba)
        self._wait("tRRD", "activate")
        self._rows[pins.ba] = pins.a
        self._note("activate", pins.ba)

    def _precharge(self, pins: Pins) -> None:
        for bank in _BANKS if pins.a & _A10 else [pins.ba]:
            if self._rows.pop(bank, None) is not None:
                self._wait("tRAS", "activate", bank)
                self._wait("tWR", "data written", bank)
            if self._burst and self._burst[0][1] == bank:
                cut_write = self._burst[0][0] == "write" and pins.dqm != 0b11
                self._require("tWR", not cut_write, "precharge with data to write")
                self._burst = []
            self._note("precharge", bank)

    def _terminate(self, pins: Pins) -> None:
        self._burst = []

    def _read(self, pins: Pins) -> None:
        self._begin_burst("read", pins)

    def _write(self, pins: Pins) -> None:
        self._begin_burst("write", pins)

    def _begin_burst(self, command: str, pins: Pins) -> None:
        self._require("state", pins.ba in self._rows, f"{command} of bank {pins.ba}, which is closed")
        self._require("mode", not pins.a & _A10, "auto precharge, which this checker does not follow")
        self._wait("tRCD", "activate", pins.ba)
        column, length = pins.a % self._columns, self._burst_length
        columns = (column - column % length + (column + word) % length for word in range(length))
        self._burst = [(command, pins.ba, self._rows[pins.ba], each) for each in columns]

    def _move_data(self, pins: Pins) -> None:
        self._masks[self._clock + _READ_MASK_CLOCKS] = pins.dqm
        if pins.dq is not None:
            rested = self._clocks_since("chip drives") > 1
            self._require("turnaround", rested, "the controller drives data with or right after the chip")
        if not self._burst:
            return
        command, bank, row, column = self._burst.pop(0)
        word = self._words.get((bank, row, column), 0)
        if command == "read":
            self._due[self._clock + self._cas_latency] = word
        elif pins.dqm != 0b11:
            self._require("data", pins.dq is not None, "a word is written from pins that nothing drives")
            kept = _bits_of(pins.dqm)
            self._words[bank, row, column] = word & kept | (pins.dq or 0) & ~kept
            self._note("data written", bank)


def _bits_of(mask: int) -> int:
    return 0x00FF * (mask & 1) | 0xFF00 * (mask >> 1)
