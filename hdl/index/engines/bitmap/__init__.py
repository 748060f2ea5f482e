"""The bitmap engine: each column is a bit vector over names, and all regions are read at once."""
