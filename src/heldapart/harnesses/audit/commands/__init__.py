"""One module for each sub-command of `heldapart audit`."""
