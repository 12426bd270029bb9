"""The sections and figures of GLUE's analyses. Only the report plugin loads them."""
