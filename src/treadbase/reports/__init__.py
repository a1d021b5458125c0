"""Self-contained pages for a search or a case."""
