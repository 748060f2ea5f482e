"""ABC, which the unbounded proofs and the equivalence checks run on."""

from neural_cortex.sim.toolchain.tools import Simulator

# conda-forge ships it only with Yosys. That goes in a folder of its own, so the pinned Yosys stays in use.
_ABC = Simulator("ABC", "yosys-abc", "-qversion", (1, 1), "yosys >=0.69,<1", "about 400 MB on disk")


def abc_program() -> str:
    """`yosys-abc` from PATH, or else from conda-forge on first use."""
    return str(_ABC.install().path)
