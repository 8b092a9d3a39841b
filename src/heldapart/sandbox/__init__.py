"""Where a candidate's code runs: a warm worker that forks one confined child at a time."""
