"""Getting at the targets, which are never written to."""
