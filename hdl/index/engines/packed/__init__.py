"""The packed engine: rows of whole vectors, most of which a bound lets it skip."""
