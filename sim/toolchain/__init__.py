"""Finding and running simulators and compilers, and the cache of their builds."""
