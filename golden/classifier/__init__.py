"""A trained classifier as one block, which takes raw samples: its words and its answers."""
