"""Critiques: one file each, from open to accepted and resolved, or to rejected."""
