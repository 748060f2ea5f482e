"""Readers of users' files. Each error names the file and, where there is one, the line."""

from .patterns import FilePatterns, PatternReader, read_patterns
from .table import read_array

__all__ = ["FilePatterns", "PatternReader", "read_array", "read_patterns"]
