"""Tables as people save them: one reader for every command."""
