"""A questioned mark, and the replayable recipe that prepares it."""
