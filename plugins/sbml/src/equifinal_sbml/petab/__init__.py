"""PEtab problems, written as ordinary studies."""
