"""The sensor monitor's Python interface, and its stimulus for comparisons."""
