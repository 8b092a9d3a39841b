"""Reading a harness: its schema, its files and what its name means."""
