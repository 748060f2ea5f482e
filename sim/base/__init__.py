"""What every design builds on: the interface, its runners, and the parts of a design's record."""
