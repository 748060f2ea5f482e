"""The encoder's RTL and its C against the NumPy encoder."""

import dataclasses
import subprocess

import numpy as np
import pytest
from amaranth.sim import Simulator

from neural_cortex.cli.main import main
from neural_cortex.golden.encoders import CategoryColumn, NumericColumn, TableEncoder
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.words import encode_operations
from neural_cortex.hdl.encoders.rows import sample_layout
from neural_cortex.hdl.encoders.table import SampleEncoder
from neural_cortex.sim import Index
from neural_cortex.sim.toolchain.cxx import Compiler
from neural_cortex.sim.toolchain.tools import ICARUS

AWKWARD = 'é "*/ ??/\n\\'
ROWS = 60


def table_encoder(group, huge=0, far_columns=None):
    fields = (
        NumericColumn(AWKWARD, 0, (-7, -2, -2, 0, 3, 4, 9, 10), bounds=(-8, 11), outliers=(-9999, 2**53)),
        CategoryColumn("colour", ("red", AWKWARD, "blue"), 1 if group > 1 else 3),
        NumericColumn("flat", 0, ()),
        NumericColumn("far", 0, (huge - 3, huge, huge + 5), bounds=(huge - 9, huge + 11)),
        NumericColumn("sign", 0, (0,), bounds=(-20, 20)),
    )
    far_columns = 9**group + 2 if far_columns is None else far_columns
    watched = (NumericColumn("tenths", 1, ()), NumericColumn("spare", 0, (), bounds=(-8, 30)))
    return TableEncoder(
        fields, group, "label", ("no", AWKWARD), watched=watched, clearance=2, far_columns=far_columns
    )


def config_for(encoder, engine="list"):
    return IndexConfig(encoder.regions, encoder.columns, names=4, engine=engine, label_bits=1)


def samples_and_features(encoder, huge):
    """Samples at, beside and far beyond the edges, which of them are present, and NumPy's features."""
    chance = np.random.default_rng(1)
    samples = chance.integers(-9, 13, (ROWS, 7)) + np.array([0, 0, 0, huge, 0, 0, 0])
    top = 2 ** (encoder.sample_bits - 1)
    for row, value in enumerate([-top, top - 1, -9999, -70_000, 1000, 2**20]):
        samples[[4 * row, 4 * row + 1, 4 * row + 2, 4 * row + 3], [0, 3, 4, 6]] = value
    colour = encoder.fields[1]
    codes = chance.integers(-1, 4, ROWS)  # -1 and 3 are no category's
    samples[:, 1] = codes * colour.spacing
    present = chance.random(samples.shape) > 0.1
    data = {c.name: v for c, v in zip(encoder.inputs, np.where(present, samples, np.nan).T, strict=False)}
    data["colour"] = np.where(present[:, 1], np.array([*colour.categories, "?"])[codes], "")
    assert ROWS / 4 < (encoder.far_keys(data) >= 0).sum() < 2 * ROWS / 3
    return samples, present, encoder.encode(data)


def beats_of(samples, present, **fields):
    return [
        {"value": int(value), "present": int(there), "last": place == len(row) - 1, **fields}
        for row, flags in zip(samples, present, strict=True)
        for place, (value, there) in enumerate(zip(row, flags, strict=True))
    ]


def words_of(config, operations):
    return [int.from_bytes(word.tobytes(), "little") for word in encode_operations(config, operations)]


def simulate(component, beats):
    """The command beats, under random idles and back-pressure."""
    chance, commands = np.random.default_rng(2), []

    async def bench(context):
        waiting, offered, drain = list(beats), False, 8 * component.latency
        while drain := drain - (not waiting):
            offered = bool(waiting) and (offered or chance.random() < 0.8)
            context.set(component.sample.valid, offered)
            context.set(component.sample.payload, waiting[0] if offered else {"last": 1, "value": 5})
            context.set(component.command.ready, chance.random() < 0.7)
            if context.get(component.command.valid & component.command.ready):
                commands.append(context.get(component.command.payload))
            if offered and context.get(component.sample.ready):
                waiting, offered = waiting[1:], False
            await context.tick()

    simulator = Simulator(component)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return commands


CASES = [(1, 0), (2, 0), (3, 10**15)]


@pytest.mark.parametrize("engine", ["list", "bitmap"])
@pytest.mark.parametrize(("group", "huge"), CASES)
def test_rtl_gives_the_hosts_commands(group, huge, engine):
    encoder = table_encoder(group, huge)
    config = config_for(encoder, engine)
    samples, present, features = samples_and_features(encoder, huge)
    forget = {"op": Op.FORGET, "argument": 3, "empty": 1, "last": 1}
    beats = [forget, *beats_of(samples, present, op=Op.TEACH, label=1), forget]
    forgetting = Operations.of(Op.FORGET, argument=3)
    teaching = Operations.of(Op.TEACH, Patterns.from_matrix(features), label=1)
    expected = encode_operations(config, Operations.concatenate([forgetting, teaching, forgetting]))
    expected = config.command_layout.unpack(expected)

    commands = simulate(SampleEncoder(encoder, config), beats)
    places = config.features_per_beat
    for key in ("present", "feature"):
        assert [[beat[key][place] for place in range(places)] for beat in commands] == expected[key].tolist()
    assert [beat.last for beat in commands] == expected["last"].tolist()
    for key in ("op", "empty", "argument", "label"):
        assert [beat[key] for beat in commands if beat.last] == expected[key][expected["last"] == 1].tolist()


@pytest.mark.parametrize("engine", ["list", "bitmap"])
def test_too_many_samples_are_invalid_and_too_few_leave_gaps(engine):
    encoder = table_encoder(2)
    config = config_for(encoder, engine)
    beats = beats_of([[0] * 30, [0] * 3], [[1] * 30, [1] * 3])
    commands = simulate(SampleEncoder(encoder, config), beats)
    end = 1 + [beat.last for beat in commands].index(1)
    long, short = (
        [beat.feature[place] for beat in part for place in range(len(beat.present)) if beat.present[place]]
        for part in (commands[:end], commands[end:])
    )
    assert max(long) >= config.columns
    assert short == [4 * encoder.levels]


def test_rows_of_any_length_pass_at_a_beat_every_clock():
    encoder = table_encoder(1)
    component = SampleEncoder(encoder, config_for(encoder))
    lengths, times = [7, *[1] * 12, 5, 5, 5, 6, 2, 7, 7], []
    rows = [[0] * length for length in lengths]

    async def bench(context):
        context.set(component.command.ready, 1)
        for clock, beat in enumerate([*beats_of(rows, rows), *[None] * 40]):
            context.set(component.sample.valid, beat is not None)
            context.set(component.sample.payload, beat or {})
            assert context.get(component.sample.ready)
            if context.get(component.command.valid):
                times.append((clock, context.get(component.command.payload.last)))
            await context.tick()

    simulator = Simulator(component)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert times[0][0] == lengths[0] - 1 + component.latency
    assert (np.flatnonzero([last for _, last in times]) + 1).tolist() == np.minimum(
        lengths, 5
    ).cumsum().tolist()


def test_with_no_far_columns_a_far_query_is_gaps_but_a_far_lesson_is_kept():
    encoder = table_encoder(1, far_columns=0)
    row = [[1000, 0, 0, 0, 0]], [[1] * 5]
    beats = [*beats_of(*row, op=Op.QUERY), *beats_of(*row, op=Op.TEACH)]
    commands = simulate(SampleEncoder(encoder, config_for(encoder)), beats)
    assert [beat.present[0] for beat in commands] == [0] * 5 + [1] * 5


@pytest.fixture(
    scope="module", params=[CASES[0], CASES[2], (2, 0, 0)], ids=["plain", "triplets", "no far columns"]
)
def delivered(request, tmp_path_factory):
    folder, encoder = tmp_path_factory.mktemp("delivered"), table_encoder(*request.param)
    index = Index(config_for(encoder), backend="golden")
    index.encoder = encoder.to_json()
    index.save(folder / "state.npz")
    assert main(["verilog", "--load", str(folder / "state.npz"), "-o", str(folder), "--name", "top"]) == 0
    return folder, encoder, *samples_and_features(encoder, request.param[1])


def output_of(command, folder):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, encoding="utf-8").stdout


@pytest.mark.needs_compiler
def test_c_header(delivered):
    folder, encoder, samples, present, features = delivered
    samples = np.maximum(samples, 1 - 2**63)  # C has no literal for the lowest
    measured = [0.05, 0.15, 0.25, -0.25, -0.35, 0.26, -0.26, 1.15, 0.049999999999999996, 1e300, -1e300]
    tables = (
        str(array.astype(int).tolist()).replace("[", "{").replace("]", "}") for array in (samples, present)
    )
    (folder / "main.cpp").write_text(
        f"""#include <math.h>
        #include <stdio.h>
        #include "top.h"
        static const top_sample samples[][TOP_INPUTS] = {next(tables)};
        static const uint8_t present[][TOP_INPUTS] = {next(tables)};
        int main() {{
            printf("%s|%s|%s|", top_field_of(0)->name, top_field_of(1)->categories[1], top_class_of(1));
            const double measured[] = {{{str(measured)[1:-1]}}};
            for (double value : measured) printf("%lld ", (long long)top_sample_of(5, value));
            if (top_sample_of(5, NAN) != TOP_MISSING) return 1;
            printf("|");
            for (int row = 0; row < {ROWS}; row++) {{
                int32_t features[TOP_FEATURES];
                top_encode_inputs(samples[row], present[row], TOP_INPUTS, features);
                for (int32_t feature : features) printf("%d ", feature);
                top_encode(samples[row], present[row], features);
                for (int32_t feature : features) printf("%d ", feature);
            }}
        }}"""
    )
    compiler = Compiler()
    compiler.link(
        folder / "main", [compiler.compile(folder, folder / "main.cpp", ["-Wall", "-Wextra", "-Werror"])], []
    )
    *texts, rounded, numbers = output_of([folder / "main"], folder).split("|")
    assert texts == [AWKWARD] * 3
    expected = encoder.watched[0].samples(measured).clip(-encoder.sample_limit, encoder.sample_limit)
    assert list(map(int, rounded.split())) == expected.tolist()
    assert expected[:5].tolist() == [0, 2, 2, -2, -4]
    unwatched = samples_and_features(dataclasses.replace(encoder, watched=()), encoder.fields[3].edges[1])[2]
    assert (unwatched != features).any()
    assert list(map(int, numbers.split())) == np.c_[features, unwatched].ravel().tolist()


def test_emitted_verilog(delivered):
    folder, encoder, samples, present, features = delivered
    config = config_for(encoder)
    layout = sample_layout(encoder, config)
    sends = "\n".join(
        f"sample = {layout.size}'h{layout.const(beat).as_bits():x}; @(negedge clk);"
        for beat in beats_of(samples, present)
    )
    (folder / "bench.v").write_text(
        f"""module bench;
        reg clk = 0, rst = 1, valid = 0;
        reg [{layout.size - 1}:0] sample = 0;
        wire [{config.command_layout.width - 1}:0] command;
        wire command_valid;
        top_encoder encoder(.clk(clk), .rst(rst), .sample_payload(sample), .sample_valid(valid),
            .sample_ready(), .command_payload(command), .command_valid(command_valid), .command_ready(1'b1));
        always #1 clk = !clk;
        always @(posedge clk) if (command_valid !== 0) $display("%0d", command);
        initial begin #4 @(negedge clk) rst = 0; valid = 1;
        {sends}
        valid = 0; #100 $finish(0); end
        endmodule"""
    )
    output_of([ICARUS.install().path, "-g2005", "-o", "bench", "bench.v", "top_encoder.v"], folder)
    printed = output_of([ICARUS.install().path.with_name("vvp"), "-n", "bench"], folder)
    expected = words_of(config, Operations.of(Op.QUERY, Patterns.from_matrix(features)))
    assert list(map(int, printed.split())) == expected
