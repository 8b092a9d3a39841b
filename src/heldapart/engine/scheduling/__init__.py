"""Which finder works next, on which thread, and when a run ends."""
