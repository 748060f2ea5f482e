"""A trained classifier as one block: the encoder in front of an index."""
