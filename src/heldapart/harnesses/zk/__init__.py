"""Take constraints out of a circom circuit without losing soundness."""
