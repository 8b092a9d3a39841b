"""The gates that prove, one file a kind."""
