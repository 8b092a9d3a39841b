"""`heldapart check`: all that can be learnt about a harness before anything is spent."""
