"""The ways to keep an index's columns. Every engine gives the same answers."""
