"""The integration and governance checks that code can decide."""
