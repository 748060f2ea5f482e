"""A trained table encoder in hardware."""
