"""The seats that propose, one file a kind."""
