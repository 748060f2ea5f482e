"""The generated C driver: through strict compilers, and against the RTL of each design in one program."""

import ctypes
import re
import shlex
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
import small_classifier

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.classifier.words import samples_of
from neural_cortex.golden.designs import config_from_tables, make_model
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.layout import is_last
from neural_cortex.golden.pm.codes import Op as PMOp
from neural_cortex.golden.state import State
from neural_cortex.hdl.buses.register_map import fingerprint, register_map
from neural_cortex.hdl.designs import parts_of
from neural_cortex.hdl.export.driver import save_bytes, saved_buffer
from neural_cortex.hdl.programs import run_tool
from neural_cortex.sim import Classifier, Hierarchy, Images, Monitor
from neural_cortex.sim.base.design import Workload
from neural_cortex.sim.delivery import write_verilog
from neural_cortex.sim.designs import design_named
from neural_cortex.sim.toolchain.tools import VERILATOR, find_compiler

# Exporting and compiling ten cores takes about a minute.
pytestmark = [pytest.mark.slow, pytest.mark.needs_verilator]

NAMES = ["sorter", "wide", "bytes", "send", "save", "tiny", "nested", "logos", "pm", "field", "watch"]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror", "-ffreestanding", "-O2"]
NO_CORE, OTHER_MODEL, TIMEOUT, BUSY, INVALID, FULL, TOO_SMALL, DAMAGED = range(-1, -9, -1)
AWKWARD = ['"); exit(1); /*', "*/ ??/ \\", "größe %s%n\n#error"]


def table(seed, rows, scale=1):
    """Three classes, which each of the columns tells apart only roughly."""
    random = np.random.default_rng(seed)
    kinds = np.arange(rows) % 3
    columns = {name: (random.normal(10 * kinds, 6) * scale).round() for name in AWKWARD}
    columns["colour"] = np.array(["red", "green", "blue"])[(kinds + (random.random(rows) < 0.3)) % 3]
    return columns, np.array(AWKWARD)[kinds]


def classifier(scale, **more):
    with Classifier.fit(
        *table(0, 30, scale), backend="golden", levels=8, radius=2, top_k=3, **more
    ) as fitted:
        return fitted.state()


def measurements(seed, rows):
    values = np.random.default_rng(seed).normal([-40, 0, 3e9], [0.01, 5, 1e6], (rows, 3))
    return dict(zip(AWKWARD, values.T, strict=True))


def monitor():
    with Monitor.fit(measurements(0, 40), backend="golden", window=3, names=16) as fitted:
        return fitted.state()


def trained(tables, random=0, **inputs):
    config = config_from_tables(tables)
    model = make_model(config)
    for _ in design_named(config.table).vectors(model, Workload(inputs, random, seed=1)):
        pass
    return State(config, model.contents())


@pytest.fixture(scope="module")
def designs():
    """Each one's design, bus and `bus_clock`. Some are named like the driver's own functions."""
    vectors = {"regions": 13, "columns": 200, "names": 5, "engine": "bitmap", "top_k": 2}
    vectors |= {"label_bits": 8, "context_bits": 1}
    sets = {"regions": 1, "columns": 300, "names": 130, "max_features": 40, "postings": 400, "lanes": 2}
    levels = [{"regions": 3, "columns": 5, "names": 6}, {"regions": 1, "max_features": 3, "names": 4}]
    return {
        "sorter": (classifier(1), "wishbone", False),
        "field": (classifier(1, replace=True, names=1040), "wishbone", False),
        "wide": (classifier(1e9), "axi-lite", True),
        "bytes": (small_classifier.trained_on_pictures(engine="bitmap"), "wishbone", False),
        "send": (trained({"index": vectors}, store=[[199, None, 0], [7] * 13]), "axi-lite", False),
        "save": (config_from_tables({"index": sets}), "wishbone", True),
        "tiny": (config_from_tables({"index": {"regions": 1, "columns": 1, "names": 1}}), "wishbone", False),
        "nested": (trained({"hierarchy": {"levels": levels}}, random=40), "wishbone", False),
        "logos": (config_from_tables({"images": {"side": 24, "names": 3}}), "wishbone", False),
        "watch": (monitor(), "axi-lite", False),
        "pm": (trained({"pm": {"modules": 3, "inputs": 40, "respond": True}}, random=40), "wishbone", False),
    }


@pytest.fixture(scope="module")
def folder(designs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drivers")
    for name, (design, bus, bus_clock) in designs.items():
        write_verilog(design, folder, name=name, bus=bus, bus_clock=bus_clock)
    return folder


@pytest.fixture(scope="module")
def library(folder):
    """Every driver, compiled as C, with its simulated core."""
    verilator, compiler = VERILATOR.find().path, find_compiler().path
    runtime = Path(run_tool([verilator, "--getenv", "VERILATOR_ROOT"], folder).strip()) / "include"
    for name in NAMES:
        run_tool([verilator, "--cc", "--prefix", f"V{name}", f"{name}.v"], folder)
        parts = [folder / f"{name}_verilator.cpp", *folder.glob(f"obj_dir/V{name}*.cpp")]
        (folder / f"{name}_whole.cpp").write_text("".join(f'#include "{part}"\n' for part in parts))
    options = ["-shared", "-fPIC", "-pthread", "-Iobj_dir", f"-I{runtime}", f"-I{runtime}/vltstd"]
    options += [f"-D{name.upper()}_CUSTOM_BUS" for name in NAMES]
    sources = [*folder.glob("*_whole.cpp"), runtime / "verilated.cpp", runtime / "verilated_threads.cpp"]
    sources += in_language("c", driver_sources(folder))
    run_tool([compiler, *options, *sources, "-o", "all.so"], folder)
    return ctypes.CDLL(str(folder / "all.so"))


def driver_sources(folder):
    return [*folder.glob("*_driver.c"), *folder.glob("*_model.c")]


def in_language(language, files):
    """A C++ compiler takes `-x c` for only the next file."""
    return [word for file in files for word in ("-x", language, file)]


def words(count):
    return np.zeros(count, np.uint32)


class Device(ctypes.Structure):
    _fields_ = (("base", ctypes.c_size_t), ("timeout", ctypes.c_uint32), ("own", ctypes.c_int * 2))


class Driver:
    """Calls `NAME_function(&device, ...)`. An array stands for any buffer or structure."""

    def __init__(self, library, name, design):
        self.library, self.name, self.design, self.device = library, name, design, Device()
        self.config, self.contents, self.encoder = parts_of(design)
        self.fingerprint = fingerprint(self.config, self.encoder)
        self.registers = {each.name: each.address for each in register_map(self.config, self.encoder, True)}
        assert self.init(0) == 0
        assert self.load(self.buffer_of(make_model(self.config, self.contents))) == 0

    def __getattr__(self, function):
        def call(*arguments):
            given = (a.ctypes if isinstance(a, np.ndarray) else ctypes.c_size_t(a) for a in arguments)
            return self.library[f"{self.name}_{function}"](ctypes.byref(self.device), *given)

        return call

    def buffer_of(self, model):
        return saved_buffer(self.config, model.contents(), self.fingerprint)

    def saved(self):
        buffer, length = np.zeros(save_bytes(self.config), np.uint8), np.zeros(1, np.uintp)
        assert self.save(buffer, len(buffer), length) == 0
        return buffer[: length[0]].tobytes()

    def load(self, buffer):
        return self.restore(np.frombuffer(buffer, np.uint8), len(buffer))

    def exchange(self, commands):
        results = []
        for operation in np.split(commands, np.flatnonzero(is_last(commands))[:-1] + 1):
            assert all(self.send(beat.copy()) == 0 for beat in operation)
            while self.receive(beat := words(self.config.result_layout.limbs)) == 0:
                results.append(beat)
        return np.array(results)

    def rows(self, columns):
        with Classifier(self.design, backend="golden") as golden:
            block = ClassifierConfig(self.config, golden.encoder)
        return samples_of(block, columns).astype(f"i{4 * block.sample_words}")

    def answer(self, function, *arguments):
        """The error, and then the status, label, score and name."""
        answer = words(5)
        error = getattr(self, function)(*arguments, answer)
        *fields, self.agreement, self.replaced = answer.tolist()
        return error, *fields, self.last_name()

    def run_pattern(self, op, features, more=(), ends=None):
        """The error, and the words of the result."""
        features, result = np.array(features, np.int32), words(16)
        fields = [("features", np.uintp), ("numbers", np.uint32, 1 + len(more)), ("ends", np.uintp)]
        pattern = (features.ctypes.data, [len(features), *more], 0 if ends is None else ends.ctypes.data)
        return self.run(op, np.array(pattern, np.dtype(fields, align=True)), result), result.tolist()


@pytest.fixture
def driver(library, designs):
    """Each call gives a core as it was exported."""
    return lambda name: Driver(library, name, designs[name][0])


@pytest.mark.parametrize(("language", "standard"), [("c", "-std=c99"), ("c++", "-std=c++11")])
def test_the_drivers_compile_strictly_and_need_no_library(language, standard, folder, tmp_path):
    compiler = find_compiler().path
    (folder / "headers.c").write_text("".join(f'#include "{name}_driver.h"\n' for name in NAMES))
    sources = in_language(language, [*driver_sources(folder), folder / "headers.c"])
    examples = in_language(language, folder.glob("*_host.c"))
    run_tool([compiler, standard, *STRICT, "-fsyntax-only", *examples], tmp_path)
    linking = ["-nostdlib", "-fno-stack-protector", "-fPIC", "-shared", "-Wl,--no-undefined"]
    run_tool([compiler, standard, *STRICT, *linking, *sources], tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_any_operation_works_and_its_effect_is_saved_and_restored(name, driver):
    core = driver(name)
    model = make_model(core.config, core.contents)
    for seed in range(3):
        for commands, results in design_named(core.config.table).vectors(model, Workload({}, 30, seed)):
            assert np.array_equal(core.exchange(commands), results)
        saved = core.saved()
        # A core gives a set's features in the order stored, and a saved state has them sorted.
        in_order = sorted if name in ("save", "nested") else bytes
        assert in_order(saved[:-4]) == in_order(core.buffer_of(model)[:-4])
        assert core.clear() == 0
        assert core.set(core.registers[f"setting_{core.config.settings[0].name}"], 0) == 0
        assert core.load(saved + b"the rest of a flash sector") == 0 and core.saved() == saved


@pytest.mark.parametrize("name", ["sorter", "send", "nested", "pm", "field", "watch"])
def test_the_table_holds_the_trained_model(name, driver, library, folder):
    core = driver(name)
    before = core.saved()
    assert core.clear() == 0 and core.saved() != before
    length = int(re.search(r"_MODEL_BYTES (\d+)", (folder / f"{name}_driver.h").read_text())[1])
    assert core.load(bytes((ctypes.c_uint8 * length).in_dll(library, f"{name}_model"))) == 0
    assert core.saved() == before


def test_a_monitor_reads_measurements_as_python_does(driver, library):
    core, rows = driver("watch"), np.column_stack(list(measurements(1, 80).values()))
    rows[[5, 20, 60, 70], [0, 1, 2, 1]] = np.nan, 90, -1e300, np.inf
    golden = Monitor._from_state(core.design, {"backend": "golden"})
    expected, reading = golden.watch(rows), words(4)
    assert expected.alarm[20] and expected.alarm[60]
    for row, *fields in zip(rows, expected.alarm, expected.novelty, expected.causes, strict=True):
        counts = [
            library.watch_count_of(channel, ctypes.c_double(value)) for channel, value in enumerate(row)
        ]
        assert core.watch(np.array(counts, np.int32), reading) == 0
        assert reading.tolist() == [0, *fields]
    assert core.saved() == core.buffer_of(golden)
    assert core.clear() == core.watch(np.array([2**31 - 1, 0, -(2**31) + 1], np.int32), reading) == 0
    assert reading.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(("name", "scale"), [("sorter", 1), ("wide", 1e9)])
def test_a_classifier_answers_learns_and_forgets_as_in_python(name, scale, driver):
    core, (columns, _) = driver(name), table(1, 20, scale)
    columns[AWKWARD[0]][:4] = np.nan, -500 * scale, 1e18, np.nan
    rows = core.rows(columns)
    assert rows.itemsize == (4 if scale == 1 else 8)

    def check(golden):
        found, classes = golden.predict(columns), golden.encoder.classes
        agreements = []
        for row, label, status, best, score in zip(rows, *found[:4], strict=False):
            expected = 0, Status[status.upper()], classes.index(label), score, max(best, 0)
            assert core.answer("classify", row) == expected
            agreements.append(core.agreement)
        # The first rows are far, so theirs may come from a second search.
        assert agreements[4:] == golden.index.query(golden.encode(columns)).agreement[4:].tolist()

    with Classifier(core.design, backend="golden") as golden:
        check(golden)
        lesson = golden.learn({key: cells[5:6] for key, cells in columns.items()}, ["new"], teach=True)
        error, status, _, _, stored = core.answer("teach", rows[5], 3)
        assert (error, status, stored) == (0, Status.STORED, lesson.name[0])
        check(golden)
        assert core.forget(stored) == 0 and core.forget(stored) == INVALID
        golden.index.forget(stored)
        check(golden)
    assert core.answer("teach", rows[5], 1 << core.config.label_bits)[0] == INVALID
    free = core.get(core.registers["names_free"])
    assert [core.answer("store", rows[5], 0)[0] for _ in range(free + 1)] == [0] * free + [FULL]


def test_rows_learned_in_the_field_replace_each_other_in_order_also_after_a_restore(driver):
    core, name = driver("field"), words(1)
    row, trained, spare = core.rows(table(1, 1)[0])[0], core.saved(), list(range(30, 1040))

    def stored(count):
        return [(core.answer("store", row, 3)[4], core.replaced) for _ in range(count)]

    assert stored(1010) == [(each, 0) for each in spare]
    assert core.protect() == 0 and core.answer("store", row, 3)[0] == FULL
    for each in (1030, 40, 1023, 1024):  # on both sides of the names that `save` looks through at once
        assert core.forget(each) == 0 and stored(1) == [(each, 0)]
    assert stored(1) == [(1030, 1)]
    saved = core.saved()
    assert core.load(trained) == 0 and core.oldest(0, name) == INVALID
    assert core.load(saved) == 0 and core.saved() == saved and len(saved) <= save_bytes(core.config)
    assert core.oldest(3, name) == 0 and name[0] == 1030
    assert core.oldest(4, name) == core.oldest(2**31, name) == INVALID
    assert stored(5) == [(each, 1) for each in (40, 1023, 1024, 1030, 40)]
    assert core.get(core.registers["names_used"]) == 1040


def test_a_row_of_bytes_is_answered_and_learned_as_its_samples_are(driver):
    core, pictures = driver("bytes"), small_classifier.pictures(6, 1, odd=0)
    rows = core.rows(pictures)
    with Classifier(core.design, backend="golden") as golden:
        scores = golden.predict(pictures).score.tolist()
    answers = [core.answer("classify_bytes", row) for row in rows.astype(np.uint8)]
    assert answers == [core.answer("classify", row) for row in rows]
    assert [answer[3] for answer in answers] == scores
    learned = []
    for ending, kind in (("", np.int32), ("_bytes", np.uint8)):
        core = driver("bytes")
        assert core.answer(f"teach{ending}", rows[0].astype(kind), 3)[:2] == (0, Status.STORED)
        assert core.answer(f"store{ending}", rows[1].astype(kind), 2)[:2] == (0, Status.STORED)
        learned.append(core.saved())
    assert learned[0] == learned[1]


def test_names_of_classes_and_columns_stay_text(folder, designs):
    (folder / "names.c").write_text(
        """#include <stdio.h>
        #include "sorter_driver.h"
        int main(void) {
            for (unsigned each = 0; each < SORTER_CLASSES; each++) printf("%s|", sorter_class_of(each));
            for (unsigned each = 0; each < SORTER_INPUTS; each++) printf("%s|", sorter_field_of(each)->name);
        }"""
    )
    run_tool([find_compiler().path, "-x", "c", "-std=c99", "names.c", "-o", "names"], folder)
    with Classifier(designs["sorter"][0], backend="golden") as golden:
        texts = [*golden.encoder.classes, *(column.name for column in golden.encoder.inputs)]
    assert run_tool([folder / "names"], folder).split("|")[:-1] == texts
    assert texts.count(AWKWARD[0]) == 2


def test_a_bad_buffer_is_refused_and_nothing_is_lost(driver):
    core = driver("sorter")
    good = core.saved()
    assert core.forget(0) == 0
    held = core.saved()
    assert core.load(driver("wide").saved()) == OTHER_MODEL
    renamed = core.encoder | {"classes": core.encoder["classes"][::-1]}
    assert (
        core.load(saved_buffer(core.config, core.contents, fingerprint(core.config, renamed))) == OTHER_MODEL
    )
    for place in range(len(good)):
        assert core.load(good[:place]) == DAMAGED
        assert core.load(good[:place] + bytes([good[place] ^ 1 << place % 8]) + good[place + 1 :]) == DAMAGED
    assert core.load(b"\xff" * 100) == core.load(bytes(100)) == core.restore(0, 0) == DAMAGED
    assert core.saved() == held != good
    assert zlib.crc32(good[:-4]).to_bytes(4, "little") == good[-4:]


def test_a_buffer_that_is_too_small_is_left_as_it_was(driver):
    core, length = driver("sorter"), np.zeros(1, np.uintp)
    saved = core.saved()
    assert core.save(0, 0, length) == TOO_SMALL and length[0] == len(saved)
    buffer = np.full(len(saved) + 2, 7, np.uint8)
    assert core.save(buffer[1:], len(saved) - 1, length) == TOO_SMALL and (buffer == 7).all()
    assert core.save(buffer[1:], len(saved), length) == 0 and buffer.tobytes() == b"\7" + saved + b"\7"


def test_the_largest_contents_need_the_stated_size(driver):
    core = driver("send")
    assert core.clear() == 0
    assert [core.run_pattern(Op.STORE, [199] * 13, [255, 1])[0] for _ in range(6)] == [0] * 5 + [FULL]
    assert len(core.saved()) == save_bytes(core.config)


def test_a_late_answer_is_not_taken_for_the_next(driver):
    core = driver("sorter")
    first, second = core.rows(table(1, 2)[0])
    expected, held, patience = core.answer("classify", second), core.saved(), core.device.timeout
    assert expected != core.answer("classify", first)
    core.device.timeout = 1
    assert core.answer("classify", first)[0] == TIMEOUT
    core.device.timeout = patience
    assert core.answer("classify", second) == expected and core.saved() == held


def test_a_half_sent_operation_blocks_the_others_until_init_drops_it(driver):
    core = driver("sorter")
    row, held = core.rows(table(1, 1)[0])[0], core.saved()
    assert core.receive(words(8)) == INVALID
    assert core.send(core.config.command_layout.pack(1, {"op": Op.STORE, "present": 1})[0]) == 0
    assert core.answer("classify", row)[0] == core.clear() == core.forget(0) == core.load(held) == BUSY
    assert core.init(0) == 0 and core.saved() == held


def test_init_tells_another_core_and_other_memory(folder):
    (folder / "memory.c").write_text(
        """#include "sorter_driver.h"
        int main(void) {
            static uint32_t memory[1024];
            struct sorter_device core;
            int right = sorter_init(&core, (uintptr_t)memory) == SORTER_ERROR_NO_CORE;
            memory[SORTER_REG_IDENTITY / 4] = SORTER_IDENTITY;
            right &= sorter_init(&core, (uintptr_t)memory) == SORTER_ERROR_OTHER_MODEL;
            memory[SORTER_REG_FINGERPRINT / 4] = SORTER_FINGERPRINT;
            return !(right && sorter_init(&core, (uintptr_t)memory) == SORTER_ERROR_TIMEOUT);
        }"""
    )
    run_tool(
        [find_compiler().path, *in_language("c", ["memory.c", "sorter_driver.c"]), "-o", "memory"], folder
    )
    run_tool([folder / "memory"], folder)


def test_settings_are_checked_before_they_reach_the_bus(driver):
    core = driver("save")
    threshold = core.registers["setting_threshold"]
    assert core.set(threshold, 55) == 0
    assert core.set(threshold, 101) == core.set(core.registers["control"], 0) == INVALID
    assert core.get(threshold) == 55


def test_k_is_set_at_run_time_and_saved(driver):
    core = driver("send")
    top_k = core.registers["setting_top_k"]
    both = [199, 7]
    assert core.run_pattern(Op.QUERY, both, [0, 0])[1][3] == 2
    assert core.set(top_k, 0) == core.set(top_k, 3) == INVALID and core.set(top_k, 1) == 0
    saved = core.saved()
    assert core.set(top_k, 2) == 0 and core.load(saved) == 0
    assert core.run_pattern(Op.QUERY, both, [0, 0])[1][3] == 1


def test_vectors_are_stored_found_and_read(driver):
    core, entry = driver("send"), words(3 + 13)
    assert core.clear() == 0
    stored, asked = [4, -1, 199, 7], [4, 5, 199]
    assert core.run_pattern(Op.STORE, stored, [200, 1])[0] == 0
    assert core.read(0, entry) == 0
    assert entry.view(np.int32).tolist() == [13, 200, 1, *stored, *[-1] * 9]
    assert core.set(core.registers["setting_threshold"], 60) == 0
    assert core.run_pattern(Op.QUERY, asked, [0, 1])[1][:6] == [Status.IDENTIFIED, 0, 200, 1, 0, 2]
    assert core.run_pattern(Op.QUERY, asked, [0, 0])[1][:4] == [Status.UNKNOWN, 2**32 - 1, 0, 0]
    for features, more in [
        ([200], [0, 0]),
        ([-2], [0, 0]),
        ([0] * 14, [0, 0]),
        ([], [0, 0]),
        ([0], [256, 0]),
    ]:
        assert core.run_pattern(Op.STORE, features, more)[0] == INVALID
    assert (
        core.run_pattern(Op.FORGET, [], [0, 0])[0] == core.read(1, entry) == core.read(999, entry) == INVALID
    )
    assert core.get(core.registers["names_used"]) == 1


def test_a_set_longer_than_the_queue_is_stored_whole(driver):
    core, entry, features = driver("save"), words(1 + 40), list(range(260, 300))
    assert core.run_pattern(Op.LEARN, features)[1][:2] == [Status.STORED, 0]
    assert core.read(0, entry) == 0 and entry[0] == 40 and sorted(entry[1:]) == features


def test_a_nested_pattern_is_learned_as_in_python(driver):
    core = driver("nested")
    assert core.clear() == 0
    assert core.run_pattern(Op.STORE, [0, 1, 4, 3], ends=np.array([0, 1, 0, 0], np.uint8))[0] == 0
    with Hierarchy(core.config, backend="golden") as golden:
        golden.store([[[0, 1], [4, 3]]])
        contents = dict(golden.contents()) | {"settings": core.contents["settings"]}
    assert core.saved() == saved_buffer(core.config, contents, core.fingerprint)


def test_a_picture_is_learned_as_in_python(driver):
    core, picture = driver("logos"), np.random.default_rng(0).random((24, 24)) < 0.3
    assert core.run(Op.STORE, np.packbits(picture, bitorder="little"), words(16)) == 0
    with Images(core.config, backend="golden") as golden:
        golden.store(picture[None])
        assert core.saved() == core.buffer_of(golden)


def test_pm_learns_as_in_python(driver):
    core, fires = driver("pm"), np.zeros(3, np.uint8)
    model = make_model(core.config, core.contents)
    patterns = np.random.default_rng(0).random((40, 1, 40)) < 0.5
    for pattern, expected in zip(patterns, model.learn(patterns), strict=True):
        assert (
            core.run(PMOp.LEARN, pattern * np.uint8(9), fires) == 0 and fires.tolist() == expected[0].tolist()
        )
    sums = np.zeros(3, np.int32)
    for pattern, expected in zip(patterns, model.respond(patterns), strict=True):
        assert core.respond(pattern * np.uint8(9), sums) == 0 and sums.tolist() == expected[0].tolist()
    assert core.run(PMOp.CLEAR, patterns[0], fires) == INVALID
    assert core.saved() == core.buffer_of(model)


@pytest.mark.parametrize("name", NAMES)
def test_each_host_example_passes(name, library, folder):
    run_tool([find_compiler().path, f"{name}_host.c", folder / "all.so", "-o", f"{name}_host"], folder)
    assert run_tool([folder / f"{name}_host"], folder).endswith("PASS\n")


def test_the_host_example_runs_by_its_own_instructions(folder, tmp_path):
    for file in folder.glob("sorter*"):
        shutil.copy(file, tmp_path)
    text = (tmp_path / "sorter_host.c").read_text().replace("\\\n *", "")
    build, program = map(shlex.split, re.findall(r"^ \*     (.*)", text, re.MULTILINE))
    run_tool([VERILATOR.find().path, *build[1:]], tmp_path)
    assert run_tool([tmp_path / program[0]], tmp_path).endswith("PASS\n")
