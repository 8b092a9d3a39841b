"""Shortens a handbook while held-out questions stay answerable, under a stand-in solver."""
