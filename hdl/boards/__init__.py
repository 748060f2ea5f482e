"""The open tools that turn a design into a bitstream."""
