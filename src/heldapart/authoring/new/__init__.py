"""`heldapart new`: writing a harness."""
