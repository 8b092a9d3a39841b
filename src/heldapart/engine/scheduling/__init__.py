"""Which finder works next, and on which thread. Nothing here bears on a verdict."""
