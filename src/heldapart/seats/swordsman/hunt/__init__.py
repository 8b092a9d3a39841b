"""The hunt: a search for an input that tells a candidate from its baseline. See `verdict`."""
