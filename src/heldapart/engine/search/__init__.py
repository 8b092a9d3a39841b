"""The search policy: which version each finder works on next."""
