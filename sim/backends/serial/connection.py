"""Two reliable byte streams, commands out and results back, over a line that damages and loses bytes."""

from collections import deque
from collections.abc import Iterator

from neural_cortex.golden.errors import RunError
from neural_cortex.golden.link.description import Description
from neural_cortex.golden.link.frames import (
    CRC_BYTES,
    END,
    FRAMES_IN_FLIGHT,
    TAGS,
    Control,
    Kind,
    Reply,
    decode_reply,
    encode_request,
    largest_payload,
)

from .port import Line

SMALLEST_PAYLOAD = 16
LONGEST_FRAME = 1 << 14
FRAME_SECONDS = 2.2
"""The longest reply takes less than this at 9,600 baud."""
ASKING_SECONDS, FEWEST_ATTEMPTS = 4, 3
"""A request fails when both limits are reached, however much else the device prints."""
MOST_SILENCES = 15
MOST_RETRIES = 300
LINK_CLOCKS = 1 << 17
"""More than the link itself needs between two beats."""


class Hang(RunError):
    """The link works, but the core behind it has stopped."""


class Connection:
    """Starts a session, which leaves the core as it is. `retries` counts the requests that were repeated."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self._frames: deque[bytes] = deque()
        self._partial_frame = b""
        self._asking_tag = 0
        self._short = False
        self.retries = 0
        self._received = 0
        self._ask(Kind.RESTART)
        self.description = Description.from_bytes(self._ask(Kind.DESCRIBE).payload)
        self._payload_bytes = largest_payload(self.description.buffer_bytes)
        self.restart(Kind.RESTART)  # Sending the description advanced the board's result counter.

    def restart(self, kind: Kind) -> None:
        """Zero both sides' counters, and drop the commands that the core has not had."""
        self._in_flight: deque[int] = deque()
        self._expected_tag = self._end = self._kept = self._consumed = self._received = 0
        self._received = len(self._ask(kind).payload)

    def transfer(self, commands: bytes) -> Iterator[Reply]:
        """Deliver `commands` exactly once, and yield each reply, whose payload continues the results.

        It goes on asking until the caller stops. `delivered` then says if the board has every command.
        """
        start = self._kept
        self._end = start + len(commands)
        longest_wait = (self.description.patience + LINK_CLOCKS) / (self.description.clock_mhz * 1e6)
        asked = active = self._line.seconds()
        failures = 0
        while True:
            while (size := self._room()) is not None:
                asked, offset = self._line.seconds(), self._kept + sum(self._in_flight) - start
                control = Control((self._expected_tag + len(self._in_flight)) % TAGS, Kind.DATA, self._short)
                self._send(control, commands[offset : offset + size])
                self._in_flight.append(size)
            kept = self._kept
            reply = self._next_reply()
            if isinstance(reply, Reply) and reply.control.kind != Kind.DATA:
                continue  # This is a late reply to a request that was already answered.
            if isinstance(reply, Reply) and self._follows_on(reply):
                failures = 0
                self._adapt(self._payload_bytes + SMALLEST_PAYLOAD // 2)
            else:
                failures += 1
                if failures > MOST_RETRIES:
                    raise self._too_damaged()
                reply = self._recover()
            self._received += len(reply.payload)
            if failures or reply.moved or reply.payload or self._kept > kept:
                active = self._line.seconds()
            elif not self._in_flight and asked - active > longest_wait:
                raise Hang(f"no beat moved for {self.description.patience:,} clocks")
            yield reply

    @property
    def delivered(self) -> bool:
        return self._kept == self._end

    def _room(self) -> int | None:
        """The payload size of the request to send now, or None to wait for a reply first."""
        sent = self._kept + sum(self._in_flight)
        wanted = min(self._payload_bytes, self._end - sent)
        free = self.description.buffer_bytes - CRC_BYTES - (sent - self._consumed)
        if not self._in_flight:
            return min(wanted, free)
        return wanted if 0 < wanted <= free and len(self._in_flight) < FRAMES_IN_FLIGHT else None

    def _follows_on(self, reply: Reply) -> bool:
        """Whether neither a request nor a reply before this one was lost."""
        self._note_progress(reply)
        refused = (reply.control.tag - self._expected_tag) % TAGS < len(self._in_flight)
        return not refused and reply.offset == self._received % self.description.buffer_bytes

    def _note_progress(self, reply: Reply) -> None:
        if not reply.in_session:
            raise RunError(f"the board on {self._line.name} has restarted, and lost what it had learned")
        while self._in_flight and self._expected_tag != reply.expected_tag:
            self._kept += self._in_flight.popleft()
            self._expected_tag = (self._expected_tag + 1) % TAGS
        period = 2 * self.description.buffer_bytes
        self._consumed += (reply.consumed * period // 256 - self._consumed) % period

    def _recover(self) -> Reply:
        """The line keeps its order, so a new reply shows which of the requests in flight arrived."""
        self.retries += 1
        self._adapt(self._payload_bytes // 2)
        reply = self._ask(Kind.REWIND)
        self._note_progress(reply)
        self._in_flight.clear()
        return reply

    def _adapt(self, payload_bytes: int) -> None:
        """Frames shrink on a bad line, so that some get through, and grow back on a good one."""
        largest = largest_payload(self.description.buffer_bytes)
        self._payload_bytes = min(max(payload_bytes, SMALLEST_PAYLOAD), largest)
        self._short = self._payload_bytes < 2 * SMALLEST_PAYLOAD

    def _ask(self, kind: Kind) -> Reply:
        """Repeat a request that is safe to repeat, until its latest copy is answered."""
        silences, deadline = 0, self._line.seconds() + ASKING_SECONDS
        for attempt in range(MOST_RETRIES):
            self._asking_tag = (self._asking_tag + 1) % TAGS
            control = Control(self._asking_tag, kind, self._short or attempt > 0)
            self._send(control)
            while isinstance(reply := self._next_reply(), Reply):
                if reply.control == control:
                    return reply
            self.retries += 1
            silences = 0 if reply else silences + 1
            late = attempt + 1 >= FEWEST_ATTEMPTS and self._line.seconds() > deadline
            if late and silences <= attempt:
                break
            if late or silences == MOST_SILENCES:
                raise RunError(
                    f"no board answers on {self._line.name}; check the port, and that the board holds "
                    "a bitstream from `neural-cortex build` for this baud rate"
                )
        raise self._too_damaged()

    def _too_damaged(self) -> RunError:
        return RunError(
            f"what arrives on {self._line.name} is too damaged to use, or is not from a Neural Cortex board; "
            "check the port and baud rate"
        )

    def _send(self, control: Control, payload: bytes = b"") -> None:
        self._line.write(encode_request(control, self._received & 0xFFFF, payload))

    def _next_reply(self) -> Reply | bytes:
        """A reply, or else the damaged bytes that came instead, which are none after a silence."""
        deadline = self._line.seconds() + FRAME_SECONDS
        while not self._frames:
            data = self._line.read()
            *frames, self._partial_frame = (self._partial_frame + data).split(bytes([END]))
            self._frames.extend(frames)
            endless = len(self._partial_frame) > LONGEST_FRAME or self._line.seconds() > deadline
            if not data or (endless and not frames):
                self._frames.append(self._partial_frame)
                self._partial_frame = b""
        frame = self._frames.popleft()
        return decode_reply(frame) or frame
