"""The sensor monitor in Amaranth: a chain of stages, which `core.py` joins."""
