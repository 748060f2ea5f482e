"""The share of its clocks on which the SDRAM controller moves a word, at 100 MHz, simulated.

python benchmarks/sdram.py
"""

from typing import Any

import numpy as np
from amaranth.sim import Simulator

from neural_cortex.hdl.memory.port import ExternalMemory
from neural_cortex.hdl.memory.sdram import FASTEST_MHZ, Geometry, SdramController

LENGTHS = (1, 8, 32, 64, 512)
CLOCKS = 40_000


def share_of_clocks(length: int, write: bool) -> float:
    """With requests of `length` words offered back to back, at random multiples of that length."""
    geometry, rng, words = Geometry(), np.random.default_rng(0), []
    controller = SdramController(
        ExternalMemory("sdram", geometry.words), geometry, FASTEST_MHZ, power_up_ns=0
    )
    port = controller.port
    stream = port.write if write else port.read

    async def core(context: Any) -> None:
        context.set(port.restart, 0)
        await context.tick().until(port.settled)
        for signal in (port.request.valid, port.write.valid, port.read.ready):
            context.set(signal, 1)
        taken = True
        for _ in range(CLOCKS):
            if taken:
                address = length * int(rng.integers(geometry.words // length))
                context.set(port.request.payload, {"write": write, "address": address, "length": length})
            _, _, taken, moved = await context.tick().sample(port.request.ready, stream.valid & stream.ready)
            words.append(moved)

    simulator = Simulator(controller)
    simulator.add_clock(1e-6 / FASTEST_MHZ)
    simulator.add_testbench(core)
    simulator.run()
    return float(np.mean(words))


def main() -> None:
    print(f"| words a request | {' | '.join(map(str, LENGTHS))} |\n|{' --- |' * (len(LENGTHS) + 1)}")
    for name, write in (("reads", False), ("writes", True)):
        print(f"| {name} | {' | '.join(f'{share_of_clocks(length, write):.0%}' for length in LENGTHS)} |")


if __name__ == "__main__":
    main()
