import numpy as np
import pytest
from amaranth.sim import Simulator

from neural_cortex.golden.hierarchy.steps import ForwardPass
from neural_cortex.golden.hierarchy.words import encode_step
from neural_cortex.golden.images.config import ImageConfig
from neural_cortex.golden.images.minima import Family, minima
from neural_cortex.golden.images.window import window
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.estimate import blocks_needed
from neural_cortex.hdl.images.minima import MINIMA_LATENCY, Minima
from neural_cortex.sim import Images, compare
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.images.stimulus import random_pictures

COMPACT = ImageConfig(side=40, names=8, top_k=2)
PAPER = ImageConfig("paper", side=24, names=4, codes=700)
each_preset = pytest.mark.parametrize("config", [COMPACT, PAPER], ids=lambda config: config.preset)


@pytest.mark.needs_compiler
@pytest.mark.parametrize(("config", "count"), [(COMPACT, 200), (PAPER, 30)], ids=["compact", "paper"])
def test_the_rtl_agrees_on_random_operations(config, count):
    compare(config, random=count).assert_equal()


@pytest.mark.needs_compiler
@each_preset
def test_the_rtl_extracts_the_golden_models_features(config):
    rng = np.random.default_rng(1)
    speck = np.zeros((config.side, config.side), bool)
    speck[-1, -1] = True
    pictures = [speck, rng.random(speck.shape) < 0.45, random_pictures(1, config.side)[0], speck | True]
    golden = Images(config, backend="golden")
    with Images(config) as rtl:
        assert rtl.store(pictures).status.tolist() == golden.store(pictures).status.tolist()
        np.testing.assert_equal(dict(rtl.contents()), dict(golden.contents()))


@pytest.mark.needs_compiler
@each_preset
def test_a_misshapen_picture_is_invalid_and_the_next_one_works(config):
    store = encode_step(config, ForwardPass(Op.STORE, random_pictures(1, config.side)))
    broken_off = config.command_layout.pack(1, {"op": 31, "last": 1})
    commands = [store[1:], store[-1:], store[:3], store, store[:-1], broken_off, store]
    with open_backend("rtl", make_core(config)) as rtl:
        results = config.result_layout.unpack(rtl.exchange(np.concatenate(commands)).words)
    assert results["status"].tolist() == [Status.INVALID] * 4 + [Status.STORED]
    assert not results["name"].any()


@pytest.mark.needs_compiler
def test_compact_takes_a_pixel_a_clock():
    with Images(COMPACT) as rtl:
        cycles = rtl.store(random_pictures(4, COMPACT.side)).cycles
    flush_and_read_out = 18 * COMPACT.side + 4 * 128 + 32
    assert cycles[1:].max() <= COMPACT.pixels + flush_and_read_out


def test_the_streams_survive_stalls_and_resets():
    check_core(ImageConfig(side=24, names=4), operations=4)


def test_minima_are_kept_through_back_to_back_hashes_of_one_region():
    family = Family("test", tuple((down, right) for down in range(-2, 3) for right in (0, 2, 4, 6)), 1)
    pictures = np.repeat(np.random.default_rng(0).random((60, 8, 4)) < 0.6, 2, axis=2)
    dut, ranks = Minima(family), []

    async def bench(ctx):
        for codes in [[], *window(pictures, family.taps).reshape(len(pictures), -1).tolist()]:
            for code in codes:
                ctx.set(dut.valid, 1)
                ctx.set(dut.code, code)
                await ctx.tick()
            ctx.set(dut.valid, 0)
            await ctx.tick().repeat(MINIMA_LATENCY)
            for region in range(family.regions):
                ctx.set(dut.take, 1)
                ctx.set(dut.region, region)
                await ctx.tick()
                ctx.set(dut.take, 0)
                await ctx.tick()
                ranks.append(ctx.get(dut.rank))
                await ctx.tick().repeat(2)

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert ranks[family.regions :] == minima(pictures, family).ravel().tolist()


def test_the_default_design_fits_the_largest_ecp5():
    assert ImageConfig().names >= 1100
    assert blocks_needed(ImageConfig(), "ulx3s-85f") <= 0.8 * 208
