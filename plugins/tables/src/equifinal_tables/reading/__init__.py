"""Tables as people save them: one reader for every command, and a CSV writer."""
