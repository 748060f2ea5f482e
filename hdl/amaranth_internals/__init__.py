"""Everything that needs a private interface of Amaranth. A test checks each on a new version."""
