"""A classifier for tables, and the search for its settings."""
