"""The reference library: its catalogue, originals, derived data and designs."""
