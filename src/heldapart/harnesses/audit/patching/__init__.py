"""From an accepted critique to a verified patch. The targets themselves stay untouched."""
