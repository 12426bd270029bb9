"""From encoded rows to a pruned tree. `stages.induce` is the way in."""
