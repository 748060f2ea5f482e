"""The sensor monitor's specification. Start at `model.py`, which follows "The rules" of docs/monitor.md."""
