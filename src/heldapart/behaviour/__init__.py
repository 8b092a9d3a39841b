"""What a call does, as a caller can notice it. Standard library only: it runs in the sandbox."""
