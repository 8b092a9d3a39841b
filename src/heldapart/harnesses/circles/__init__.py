"""Packs 26 circles into the unit square, checked with exact rationals. Needs no key."""
