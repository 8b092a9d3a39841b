"""What a name means: harnesses, templates, seats, gates and personas."""
