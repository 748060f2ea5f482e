"""Readers of users' files. Each error names the file and, where there is one, the line."""
