"""Canonical JSON, κ, keys, signing and the rules of a chain. No I/O but the key file."""
