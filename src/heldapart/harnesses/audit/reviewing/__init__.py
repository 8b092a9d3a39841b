"""Model reviews: they propose critiques, and decide nothing."""
