"""The parts of `classify`: its inputs, its runs, and what it says about them."""
