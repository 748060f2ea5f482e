"""The boards and their FPGAs: what each holds, and a design's form on one."""
