"""The harness config, the loop and what is done with its results."""
