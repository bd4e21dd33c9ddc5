"""Pure functions with no I/O: reply parsing, metrics and statistics."""
