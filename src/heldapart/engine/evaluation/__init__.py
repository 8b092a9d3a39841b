"""Putting a candidate through a gate. Nothing here knows of a run, its journal or the key."""
