"""The suite audit: checks gate, models review, a person triages."""
