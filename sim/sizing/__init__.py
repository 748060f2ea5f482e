"""Choosing an index's configuration: for a simulation, for a board, or for a classifier on a board."""
