"""Writing a harness (`new`) and checking one (`check`)."""
