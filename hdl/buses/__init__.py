"""The registers that a core has on any bus, and their addresses."""
