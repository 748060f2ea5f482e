"""The external engine: lists and bitmaps of sets, behind a memory port."""
