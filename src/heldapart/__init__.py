"""Let models improve your work, and prove that the wins are real."""
