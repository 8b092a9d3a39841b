"""The append-only event log and the content-addressed objects, in SQLite."""
