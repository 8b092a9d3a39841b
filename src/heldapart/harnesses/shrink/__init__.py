"""Makes the standard library's textwrap smaller. Needs no key and no network."""
