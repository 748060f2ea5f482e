"""A projection: its rule, its limits, and its RTL and C against the NumPy encoder."""

import dataclasses
import json

import numpy as np
import pytest
import small_classifier
from amaranth import ClockDomain, Fragment, Module
from amaranth.sim import Simulator

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.classifier.words import encode_rows, samples_of
from neural_cortex.golden.encoders import (
    CategoryColumn,
    NumericColumn,
    Projection,
    TableEncoder,
    encoder_from_json,
)
from neural_cortex.golden.encoders.numeric import EvenSteps
from neural_cortex.golden.encoders.projection import first_rows
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.words import encode_operations
from neural_cortex.golden.layout import to_integers
from neural_cortex.hdl.encoders.table import SampleEncoder
from neural_cortex.hdl.export import template_environment
from neural_cortex.hdl.export.encoder import encoder_values
from neural_cortex.hdl.programs import run_tool
from neural_cortex.sim.toolchain.cxx import Compiler

FIELDS = (NumericColumn("a", 0, ()).cut_evenly(0, 255, 256), CategoryColumn("b", ("x", "y")))
BY_HAND = Projection(((1, -1), (3, 4), (5, 6), (9, -128)), (0, 300), (2, 3), 64, (100, 0), 8)


def test_features_by_hand():
    encoder = TableEncoder(FIELDS, projection=BY_HAND)
    table = {"a": np.array([9, np.nan, 999, np.nan]), "b": np.array(["x", "y", "new", ""])}
    assert encoder.encode(table).tolist() == [[8, 40], [35, 31], [63, 0], [-1, -1]]
    assert (encoder.regions, encoder.columns) == (2, 64)


def test_it_is_saved_and_adds_nothing_to_an_encoder_without_one():
    encoder = TableEncoder(FIELDS, projection=dataclasses.replace(BY_HAND, may_pack=False))
    assert encoder.sample_bits == 32
    assert encoder_from_json(json.loads(json.dumps(encoder.to_json()))) == encoder
    assert TableEncoder(FIELDS).to_json().keys() == encoder.to_json().keys() - {"projection"}


@pytest.mark.parametrize(
    "damage",
    [
        {"weights": [[1, 128]] * 4},
        {"weights": [[1, 0.5]] * 4},
        {"weights": [[1, 1]] * 3},
        {"weights": [[1]] * 4},
        {"weights": 7},
        {"offsets": [0, 2**31 - 1]},
        {"offsets": [0] * 65},
        {"shifts": [0, -1]},
        {"shifts": [0]},
        {"levels": 1},
        {"fills": [256, 0]},
        {"fills": [0]},
        {"category_level": "8"},
        {"may_pack": 1},
    ],
    ids=str,
)
def test_a_damaged_one_is_refused(damage):
    saved = TableEncoder(FIELDS, projection=BY_HAND).to_json()
    saved["projection"] |= damage
    with pytest.raises(InputError):
        encoder_from_json(saved)


@pytest.mark.parametrize(("low", "high", "levels"), [(0, 255, 256), (0, 256, 256), (-70, 999, 16), (5, 5, 4)])
def test_even_levels_are_a_subtraction_and_a_shift(low, high, levels):
    column = NumericColumn("a", 0, ()).cut_evenly(low, high, levels)
    origin, shift, top = EvenSteps.of(column.edges)
    samples = np.arange(low - 300, high + 300)
    assert np.array_equal(column.level(samples), (samples - origin >> shift).clip(0, top))
    assert min(levels // 2, high - low) < column.levels <= levels
    assert EvenSteps.of((0, 3, 6)) is EvenSteps.of((0, 2, 6)) is EvenSteps.of((1, 1)) is None


def extreme(name):
    """Shapes at the limits, with the largest weights, and rows at the ends of every range."""
    widest = NumericColumn("a", 0, (), bounds=(1 - 2**31 + 1, 2**31 - 2))
    fields = {
        "one column": (NumericColumn("a", 0, (0,), bounds=(-5, 5)),),
        "text alone": (CategoryColumn("b", ("x", "y", "z")), CategoryColumn("c", ())),
        "most levels": (NumericColumn("a", 0, ()).cut_evenly(-5000, 3191, 4096), CategoryColumn("b", ("y",))),
        "widest steps": (dataclasses.replace(widest, edges=(-(2**31) + 2, 2)),),
    }[name]
    weights = ((-128, 127, 1),) * (first_rows(fields)[-1] - 1) + ((-127, 126, 0),)
    shift = 8 if name in ("text alone", "most levels") else 0
    projection = Projection(
        weights, (2**20 >> 8 - shift, 0, -1), (shift, shift, 30), 4096, (0,) * len(fields), 4095
    )
    numbers = np.array([-4e18, -(2**31) + 2, -5001, -1, 0, 2, 6, 3190, 2**31 - 2, 4e18, np.nan, np.nan])
    texts = np.array(["x", "y", "z", "new", "", ""] * 2)
    encoder = TableEncoder(fields, projection=projection, far_columns=4096)
    return encoder, {field.name: numbers if field.name == "a" else texts for field in fields}


EXTREMES = ["one column", "text alone", "most levels", "widest steps"]


def case(name):
    """An encoder, and rows with gaps, unseen categories, far samples, extremes, and nothing at all."""
    if name in EXTREMES:
        return extreme(name)
    if name == "bytes":
        state, table = small_classifier.trained_on_pictures(), small_classifier.pictures(10, 1)
    else:
        huge = 10**15 * (name == "64 bits")
        outputs = 9 if name == "more outputs than inputs" else 2
        state = small_classifier.trained(outputs=outputs, huge=huge, far_columns=name != "no far columns")
        table = small_classifier.rows(40, 1, huge=huge)
    for column in table.values():
        column[3] = "" if column.dtype.kind == "U" else np.nan
    encoder = encoder_from_json(state.encoder)
    if name in ("even", "64 bits"):
        even = dataclasses.replace(encoder.fields[2], edges=(huge + 2, huge + 6), outliers=(huge + 900,))
        encoder = dataclasses.replace(encoder, fields=(*encoder.fields[:2], even, encoder.fields[3]))
    assert bool(encoder.even_steps) == (name in ("even", "64 bits", "bytes"))
    assert 1 < (encoder.far_keys(table) >= 0).sum() < len(encoder.far_keys(table)) - 2
    assert set(encoder.nearest(table).ravel()) == set(range(-1, encoder.levels))
    return encoder, table


CASES = ["even", "64 bits", "bytes", "more outputs than inputs", "no far columns", *EXTREMES]


def beats_of(config, table, **keys):
    fields = config.sample_layout.unpack(encode_rows(config, table, **keys))
    values = fields["value"].astype("<u4", "C").view(f"<i{4 * config.sample_words}").ravel().tolist()
    return [
        {name: int(fields[name][beat]) for name in ("last", "op", "label", "four_bytes") if name in fields}
        | {"value": value, "present": value != config.missing}
        for beat, value in enumerate(values)
    ]


def simulate(component, beats, *, pauses=0.3, platform=None):
    """Each command beat, with the clock on which it moved."""
    chance, commands = np.random.default_rng(2), []

    async def bench(context):
        sent, offered, clock, quiet = 0, False, 0, 0
        while quiet < 3 * component.latency or sent < len(beats):
            offered = sent < len(beats) and (offered or chance.random() >= pauses)
            context.set(component.sample.valid, offered)
            context.set(component.sample.payload, beats[sent] if offered else {"last": 1, "value": 5})
            context.set(component.command.ready, chance.random() >= 2 * pauses)
            if context.get(component.command.valid & component.command.ready):
                commands.append((clock, context.get(component.command.payload.as_value())))
                quiet = 0
            if offered and context.get(component.sample.ready):
                sent, offered, quiet = sent + 1, False, 0
            clock, quiet = clock + 1, quiet + 1
            assert quiet < 10 * component.latency
            await context.tick()

    simulator = Simulator(Fragment.get(component, platform))
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return commands


def block_for(encoder, engine="bitmap"):
    return ClassifierConfig(
        IndexConfig(encoder.regions, encoder.columns, 4, engine=engine, label_bits=1), encoder
    )


class WithoutMultipliers:
    multipliers = 0


@pytest.mark.parametrize(
    ("name", "engine", "platform"),
    [
        *((name, "bitmap", None) for name in CASES),
        ("even", "list", WithoutMultipliers()),
        ("one column", "bitmap", WithoutMultipliers()),
    ],
)
def test_rtl_gives_the_hosts_commands(name, engine, platform):
    encoder, table = case(name)
    config = block_for(encoder, engine)
    queries = beats_of(config, table)
    assert {beat.get("four_bytes", 0) for beat in queries} == {0, config.packs}
    forget = {"op": Op.FORGET, "argument": 3, "empty": 1, "last": 1}
    few = {key: column[:2] for key, column in table.items()}
    beats = [forget, *queries, forget, forget, *beats_of(config, few, op=Op.TEACH, label=1)]
    forgetting = Operations.of(Op.FORGET, argument=3)
    taught = encoder.encode(few) if encoder.far_columns else encoder.nearest(few)
    operations = [
        *(forgetting, Operations.of(Op.QUERY, Patterns.from_matrix(encoder.encode(table)))),
        *(forgetting, forgetting, Operations.of(Op.TEACH, Patterns.from_matrix(taught), label=1)),
    ]
    commands = simulate(SampleEncoder(encoder, config.index), beats, platform=platform)
    expected = encode_operations(config.index, Operations.concatenate(operations))
    layout, found = config.index.command_layout, [word for _, word in commands]
    if engine == "list":  # only a last beat's `op` and `label` count
        kept = sum((1 << field.bits) - 1 << at for field, at in layout if field.name not in ("op", "label"))
        assert [word & kept for word in found] == [word & kept for word in to_integers(expected)]
    else:
        assert found == to_integers(expected)


def test_packed_rows_pass_at_four_bytes_a_clock_with_the_stated_latency():
    encoder = case("bytes")[0]
    config = block_for(encoder)
    component = SampleEncoder(encoder, config.index)
    commands = simulate(component, beats_of(config, small_classifier.pictures(4, 1, odd=0)), pauses=0)
    first = 65 - 1 + component.latency + encoder.features - 1
    assert [clock for clock, _ in commands] == list(range(first, first + 4 * 65, 65))


@pytest.mark.parametrize("clocks", [3, 12, 30, 36, 42])
def test_a_reset_at_any_time_leaves_nothing_behind(clocks):
    encoder, table = case("even")
    config = block_for(encoder)
    component, m, commands = SampleEncoder(encoder, config.index), Module(), []
    m.domains.sync = domain = ClockDomain()
    m.submodules.encoder = component
    row = {key: column[:1] for key, column in table.items()}

    async def bench(context):
        context.set(component.sample.valid, 1)
        for clock in range(clocks):
            context.set(component.sample.payload, {"value": 900, "present": 1, "last": clock % 5 == 4})
            await context.tick()
        context.set(domain.rst, 1)
        await context.tick()
        context.set(domain.rst, 0)
        context.set(component.command.ready, 1)
        for beat in [*beats_of(config, row), *[None] * 3 * component.latency]:
            context.set(component.sample.valid, beat is not None)
            context.set(component.sample.payload, beat or {})
            if context.get(component.command.valid):
                commands.append(context.get(component.command.payload.as_value()))
            await context.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    query = Operations.of(Op.QUERY, Patterns.from_matrix(encoder.encode(row)))
    assert commands == to_integers(encode_operations(config.index, query))


@pytest.mark.needs_compiler
@pytest.mark.parametrize("name", CASES)
def test_c_gives_the_hosts_features(name, tmp_path):
    encoder, table = case(name)
    config = block_for(encoder)
    samples = samples_of(config, table)
    samples.astype(f"i{4 * config.sample_words}").tofile(tmp_path / "rows")
    values = {"name": "top", "encoder": encoder_values(encoder)}
    (tmp_path / "top.h").write_text(template_environment().get_template("encoder.h.j2").render(values))
    (tmp_path / "main.cpp").write_text(
        """#include <stdint.h>
        #include <stdio.h>
        #include "top.h"
        int main() {
            FILE *rows = fopen("rows", "rb");
            top_sample samples[TOP_INPUTS];
            while (fread(samples, sizeof samples, 1, rows)) {
                uint8_t present[TOP_INPUTS];
                int32_t features[TOP_FEATURES];
                for (int at = 0; at < TOP_INPUTS; at++) present[at] = samples[at] != TOP_MISSING;
                top_encode_inputs(samples, present, TOP_INPUTS, features);
                for (int32_t feature : features) printf("%d ", feature);
            }
        }"""
    )
    compiler, strict = Compiler(), ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
    compiler.link(tmp_path / "main", [compiler.compile(tmp_path, tmp_path / "main.cpp", strict)], [])
    assert (
        list(map(int, run_tool([tmp_path / "main"], tmp_path).split()))
        == encoder.encode(table).ravel().tolist()
    )
