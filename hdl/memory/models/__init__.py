"""Models of external memory, for simulators. They keep the timing, and leave the bytes to a plain storage."""
