"""The cheapest reversible elliptic-curve point addition, in Toffoli gates × qubits.

This is resource estimation: a signal of how long secp256k1 will last, and not an attack on it.
"""
