"""One file an SDK. Every call is budgeted, logged and tagged with its role."""
