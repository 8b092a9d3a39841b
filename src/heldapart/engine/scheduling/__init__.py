"""Which finder works next, and on which thread."""
