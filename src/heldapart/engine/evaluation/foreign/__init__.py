"""Someone else's harness: its code runs in a sandbox of its own, and only plain data comes out.

loading   the generator and the functions that the engine gets: stand-ins for the real ones
gate      the stand-in for the gate
link      the engine's end of the conversation; it runs the candidate on the gate's behalf
host      the other end, inside the sandbox, where the harness's code is loaded; `main` starts it
hosting   the same for a gate, which needs the rest of heldapart
wire      what both ends agree on
"""
