"""Features, the index, and the coarse-to-fine search."""
