"""The parts of the report, each a function from a result to blocks."""
