"""Shipped harnesses and templates. They import `heldapart` and `heldapart.kit` only."""
