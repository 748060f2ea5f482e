"""The list engine: column memories as linked lists in block RAM, as the patent has them."""
