"""Compiling main.c and the driver into the SoC's ROM, with no BIOS and no C library."""

import shutil
from pathlib import Path
from typing import Any

from litex.soc.integration import export
from litex.soc.integration.common import get_mem_data

from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.patterns import Integers
from neural_cortex.hdl.programs import run_tool

_HERE = Path(__file__).resolve().parent
_OPTIONS = [
    "-march=rv32i",
    "-mabi=ilp32",
    "-std=c99",
    "-O2",
    "-Wall",
    "-Wextra",
    "-ffreestanding",
    "-nostdlib",
]


def load_firmware(soc: Any, core: Path, samples: Integers, labels_to_teach: Integers, folder: Path) -> None:
    """`core` is the folder of the exported files. A row that is not to be taught has the label -1."""
    prefix = next((f"{each}-" for each in soc.cpu.gcc_triple if shutil.which(f"{each}-gcc")), None)
    if prefix is None:
        raise RunError("the firmware needs a RISC-V compiler, such as Debian's gcc-riscv64-unknown-elf")
    soc.finalize()
    regions = soc.mem_regions
    generated = {
        "csr.h": export.get_csr_header(
            soc.csr_regions, soc.constants, regions["csr"].origin, with_access_functions=False
        ),
        "soc.h": export.get_soc_header(soc.constants, with_access_functions=False),
        "mem.h": export.get_mem_header(regions),
        "regions.ld": export.get_linker_regions(regions),
        "table.h": _table_header(samples, labels_to_teach),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in generated.items():
        (folder / name).write_text(text)
    sources = [_HERE / "start.S", _HERE / "main.c", core / "classifier_driver.c", core / "classifier_model.c"]
    linking = ["-T", _HERE / "link.ld", "-lgcc", "-o", "firmware.elf"]
    run_tool([f"{prefix}gcc", *_OPTIONS, "-I.", "-I", core, *sources, *linking], folder)
    run_tool([f"{prefix}objcopy", "-O", "binary", "firmware.elf", "firmware.bin"], folder)
    soc.init_rom("rom", get_mem_data(str(folder / "firmware.bin"), endianness="little"))


def _table_header(samples: Integers, labels: Integers) -> str:
    def literal(sample: int) -> str:
        return f"{sample + 1} - 1" if sample < 0 else str(sample)  # C has no literal for the lowest value.

    rows = (
        f"    {{{label}, {{{', '.join(map(literal, row))}}}}},\n"
        for label, row in zip(labels.tolist(), samples.tolist(), strict=True)
    )
    return (
        f"#define ROWS {len(samples)}u\n"
        "struct row { int32_t label_to_teach; classifier_sample samples[CLASSIFIER_INPUTS]; };\n"
        "static const struct row table[] = {\n"
        f"{''.join(rows)}}};\n"
    )
