"""Which tests may be skipped for want of a tool, and a fixture that runs a test on each simulator."""

import os

import pytest

from neural_cortex.sim.backends.simulators import SIMULATORS
from neural_cortex.sim.toolchain.tools import VERILATOR, find_compiler


def _require(found, what):
    if not found:
        # Icarus installs itself. These two are large, so only CI insists on them.
        refuse = pytest.fail if os.environ.get("CI") else pytest.skip
        refuse(f"{what} is missing; `neural-cortex doctor --install` brings it")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_verilator: skipped without Verilator, except in CI")
    config.addinivalue_line("markers", "needs_compiler: skipped without a C++ compiler, except in CI")


def pytest_runtest_setup(item):
    """A test parametrized with the name `verilator` or `cxxrtl` needs no mark."""
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    names = {value for value in values if isinstance(value, str)}
    if "verilator" in names or item.get_closest_marker("needs_verilator"):
        _require(VERILATOR.find() and find_compiler(), "Verilator")
    if "cxxrtl" in names or item.get_closest_marker("needs_compiler"):
        _require(find_compiler(), "a C++ compiler")


@pytest.fixture(params=SIMULATORS)
def simulator(request):
    return request.param
