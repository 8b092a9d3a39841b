"""The shared types and the errors."""
