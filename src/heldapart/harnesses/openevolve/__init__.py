"""OpenEvolve examples as harnesses: a program, and an evaluator that scores it."""
