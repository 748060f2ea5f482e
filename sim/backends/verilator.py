"""Verilator: the emitted Verilog at compiled speed."""

from pathlib import Path

from neural_cortex.hdl.core import Core

from ..toolchain.cache import cached
from ..toolchain.verilate import Verilation, remove_intermediates
from ..toolchain.verilog_source import design_for
from .compiled import CompiledBackend, harness, link_library


class VerilatorBackend(CompiledBackend):
    """On closing, line counts are written to `coverage`, which `verilator_coverage` reads."""

    name = "verilator"

    def __init__(
        self,
        core: Core,
        *,
        waves: Path | None = None,
        verilog: Path | None = None,
        coverage: Path | None = None,
    ) -> None:
        design = design_for(core, verilog, waves=waves is not None)
        loop = harness(core, "verilator_model.h")
        verilation = Verilation(waves=waves is not None, coverage=coverage is not None)

        def build(folder: Path) -> None:
            link_library(verilation.compiler, folder, verilation.objects(design, loop, folder))
            remove_intermediates(folder)

        folder = cached("verilator", [design.text, loop, verilation.identity], build)
        super().__init__(core, folder, waves=waves, coverage=coverage)
