"""cocotbext-axi's RAM on an AXI4 master, with random delays, failures and a watch on AXI's rules."""

import itertools
import logging
import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBus, AxiRam

FIELDS = {"aw": ("addr", "len", "size", "burst"), "w": ("data", "strb", "last")}
FIELDS["ar"] = FIELDS["aw"]


class Memory:
    """`size` bytes from `base`, with junk in them. After `fail`, accesses get SLVERR."""

    def __init__(self, top, base, size, image=b""):
        self.top, self.base, self.size, self.failing = top, base, size, set()
        self.longest = self.bursts = 0
        logging.getLogger(f"cocotb.{top._name}").setLevel(logging.ERROR)
        top.rst.value, top.m_axi_aresetn.value = 1, 0
        Clock(top.clk, 10, "ns").start(start_high=False)
        self.ram = AxiRam(AxiBus.from_prefix(top, "m_axi"), top.clk, top.m_axi_aresetn, False, size=1 << 62)
        self.ram.write(base, image + random.Random(0).randbytes(size - len(image)))
        reads, writes = self.ram.read_if, self.ram.write_if
        self.channels = dict(
            aw=writes.aw_channel,
            w=writes.w_channel,
            b=writes.b_channel,
            ar=reads.ar_channel,
            r=reads.r_channel,
        )
        for channel in self.channels.values():
            channel.queue_occupancy_limit = 16
        reads._read, writes._write = self._failing("read", reads._read), self._failing("write", writes._write)
        cocotb.start_soon(self._watch())

    async def start(self):
        await ClockCycles(self.top.clk, 4)
        self.top.rst.value, self.top.m_axi_aresetn.value = 0, 1
        return self

    def pause_at_random(self, seed=0):
        """Each channel has its own chance of a pause, and sometimes a long one."""
        chance = random.Random(seed)
        for channel in self.channels.values():
            share = chance.choice([0.1, 0.4, 0.7])
            spells = ([chance.random() < share] * chance.choice([1] * 20 + [30]) for _ in itertools.count())
            pauses = list(itertools.islice(itertools.chain.from_iterable(spells), 5003))
            channel.set_pause_generator(itertools.cycle(pauses))

    async def reset(self, clocks=1):
        self.top.m_axi_aresetn.value = 0
        await ClockCycles(self.top.clk, clocks)
        self.top.m_axi_aresetn.value = 1

    def _failing(self, kind, access):
        async def checked(*arguments):
            if kind in self.failing:
                raise OSError("a bad cell")
            return await access(*arguments)

        return checked

    async def _watch(self):
        """The RAM itself checks `wlast`."""
        top, waiting, was_reset, outstanding = self.top, {}, False, {"ar": 0, "aw": 0}
        ports = {
            channel: [getattr(top, f"m_axi_{channel}{name}") for name in ("valid", "ready", *fields)]
            for channel, fields in FIELDS.items()
        }
        while True:
            await RisingEdge(top.clk)
            for channel, (valid, ready, *fields) in ports.items():
                held = waiting.pop(channel, None)
                if valid.value == 0:
                    assert held is None or was_reset, f"{channel}valid was withdrawn"
                    continue
                assert not was_reset, f"{channel}valid is high in reset"
                payload = [int(field.value) for field in fields]
                assert held in (None, payload), f"{channel} changed before it was taken"
                if ready.value == 0:
                    waiting[channel] = payload
                elif channel != "w":
                    self._check_burst(*payload)
                    outstanding[channel] += 1
            assert not (outstanding["ar"] and outstanding["aw"]), "AXI does not order reads with writes"
            assert max(outstanding.values()) <= 8
            outstanding["aw"] -= top.m_axi_bvalid.value == top.m_axi_bready.value == 1
            outstanding["ar"] -= (
                top.m_axi_rvalid.value == top.m_axi_rready.value == top.m_axi_rlast.value == 1
            )
            if was_reset := top.m_axi_aresetn.value == 0:
                outstanding = {"ar": 0, "aw": 0}

    def _check_burst(self, address, length, size, kind):
        end = address + (length + 1 << size)
        assert kind == 1 and 8 << size == len(self.top.m_axi_wdata) and address % (1 << size) == 0
        assert address // 4096 == (end - 1) // 4096, "a burst crosses 4 kB"
        assert self.base <= address and end < self.base + self.size + (1 << size)
        self.longest, self.bursts = max(self.longest, length + 1), self.bursts + 1
