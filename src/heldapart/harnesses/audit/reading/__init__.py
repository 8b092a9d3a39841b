"""What documents say: their prose, claims and versions. No I/O."""
