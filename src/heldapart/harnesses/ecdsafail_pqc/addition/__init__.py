"""The builder of the circuit and its tools. It runs in the sandbox, so it imports no heldapart."""
