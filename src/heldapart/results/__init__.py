"""What is done with results: verify, export, import, compare and deliver."""
