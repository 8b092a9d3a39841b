"""Audit reports compared across machines, models, domains and time."""
