"""Makes an edit distance faster, and catches a fast wrong version. Needs no key."""
